"""`deploy/stack`, driven as an operator and the UI drive it."""

import os
import signal
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from hydro_assets_tests.deploy.servers import free_ports
from hydro_assets_tests.ui_api import ask

DEPLOY = Path(__file__).parents[2] / "deploy"
LOGIN = ("ana", "a password for tests")
_PORTS = ["HYDRO_PORT", *(f"HYDRO_{each}_PORT" for each in ("WEB", "CODE", "POSTGRES", "REDIS"))]
_RUNS = """{ runsOrError { ... on Runs { results {
    id status parentRunId startTime endTime assetSelection { path } tags { key value } } } } }"""


def write_users(path):
    command = ["caddy", "hash-password", "--bcrypt-cost", "4", "--plaintext", LOGIN[1]]
    path.write_text(f"{LOGIN[0]} {subprocess.check_output(command, text=True)}")
    return path


def trusting(proxy_folder):
    return ssl.create_default_context(cafile=proxy_folder / "caddy/pki/authorities/local/root.crt")


class Stack:
    def __init__(self, project, state):
        self.state = state
        self.environment = os.environ | {
            **dict(zip(_PORTS, map(str, free_ports(len(_PORTS))), strict=True)),
            "HYDRO_PROJECT": str(project),
            "HYDRO_STATE": str(state),
            "HYDRO_USERS": str(write_users(state / "users")),
            "HYDRO_HOST": "127.0.0.1",
            "HYDRO_BIND": "127.0.0.1",
            "POSTGRES_PASSWORD": "postgres-for-tests",
            "REDIS_PASSWORD": "redis-for-tests",
        }
        self.url = f"https://127.0.0.1:{self.environment['HYDRO_PORT']}"

    @contextmanager
    def running(self):
        # In a background job, Dagster leaves pytest deaf to SIGTERM, and a script inherits that.
        command = ["env", "--default-signal", DEPLOY / "stack", "up"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as process:
            try:
                assert b"The Dagster UI is at" in process.stdout.readline()
                options = {"verify": trusting(self.state / "proxy"), "trust_env": False}
                with httpx.Client(base_url=self.url, auth=LOGIN, timeout=120, **options) as client:
                    self.client = client
                    yield self
            finally:
                process.send_signal(signal.SIGTERM)
                process.communicate(timeout=300)

    def command(self, *words):
        done = subprocess.run(
            [DEPLOY / "stack", *words], env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def runs(self):
        """With each one's `assets`, and the `worker` whose log shows that it took the run."""
        logs = {path.stem: path.read_text() for path in self.state.glob("logs/worker-*.log")}
        runs = ask(self.client, _RUNS)["results"]
        for run in runs:
            tags = {each["key"]: each["value"] for each in run["tags"]}
            task_id = tags.get("dagster-celery/task_id", "no task")
            run["worker"] = next((name for name in logs if task_id in logs[name]), None)
            run["assets"] = {each["path"][0] for each in run["assetSelection"] or ()}
        return runs

    def kill(self, service):
        """With its children, as when its machine loses power."""
        os.killpg(int((self.state / "pids" / service).read_text()), signal.SIGKILL)
