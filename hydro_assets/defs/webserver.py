"""Dagster's webserver with the project's reports at /reports: for `hydro ui`, or behind a proxy."""

import mimetypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version

import uvicorn
from dagster import DagsterInstance

# Dagster has no public way to add a route to its webserver, and a web page cannot link to a file.
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from filelock import Timeout
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hydro_assets.defs.instance import fail_abandoned_runs, open_instance, run_lock
from hydro_assets.errors import HydroError
from hydro_assets.project.project import Project
from hydro_assets.store.store import is_safe_key

HOST = "127.0.0.1"


@contextmanager
def _app(project: Project, instance: DagsterInstance) -> Iterator[Starlette]:
    def page(request: Request) -> Response:
        key = f"reports/{request.path_params['name']}"
        try:
            data = project.shared.get(key) if is_safe_key(key) else None
        except OSError:  # a folder, or too long a name
            data = None
        except HydroError as error:
            return Response(str(error), 502, media_type="text/plain")
        if data is None:
            return Response("There is no such report.", 404, media_type="text/plain")
        return Response(data, media_type=mimetypes.guess_type(key)[0])

    with WorkspaceProcessContext(
        instance,
        WorkspaceFileTarget(paths=[str(project.dagster_home / "workspace.yaml")]),
        version=version("dagster-webserver"),
        code_server_log_level="ERROR",
    ) as context:
        app = create_app_from_workspace_process_context(context)
        app.routes.insert(0, Route("/reports/{name:path}", page))
        yield app


def serve(project: Project, port: int, on_ready: Callable[[str], None]) -> None:
    """Serves on loopback until interrupted. Dagster has no login, so nowhere else."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise HydroError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port."
        ) from None
    os.environ.update(
        DAGSTER_HOME=str(project.dagster_home),
        HYDRO_PROJECT=str(project.root),
        PYTHONWARNINGS="ignore",
    )
    workspace = str(project.dagster_home / "workspace.yaml")

    # However the command is told to stop, it must stop the daemon on its way out.
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        signal.signal(signal.Signals[name], signal.default_int_handler)

    with suppress(KeyboardInterrupt), listener, open_instance(project) as instance:
        with suppress(Timeout), run_lock(project).acquire(blocking=False):
            fail_abandoned_runs(instance)
        command = [sys.executable, "-m", f"{__package__}.daemon", "run", "-w", workspace]
        daemon = subprocess.Popen(
            [*command, "--log-level=warning", "--code-server-log-level=error"]
        )
        try:
            with _app(project, instance) as app:
                # Refuses pages of other sites that point their own name at this address.
                app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
                on_ready(f"http://{HOST}:{listener.getsockname()[1]}")
                config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
                uvicorn.Server(config).run([listener])
        finally:
            daemon.terminate()
            daemon.wait()


def serve_behind_proxy(project: Project, host: str, port: int) -> None:
    """With no daemon and no login: only the deployment's proxy may be able to reach it."""
    with open_instance(project) as instance, _app(project, instance) as app:
        uvicorn.run(app, host=host, port=port, log_level="warning", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    serve_behind_proxy(Project.open(), sys.argv[1], int(sys.argv[2]))
