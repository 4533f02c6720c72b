"""The whole deployment as plain processes: Postgres, Redis, S3, two Celery workers and the proxy."""

import shutil
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

from hydro_assets.defs.instance import not_publishing
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.runner import select_steps
from hydro_assets.project.project import Project
from hydro_assets_tests import ui_api
from hydro_assets_tests.deploy.servers import SECRET, require, status_of
from hydro_assets_tests.deploy.stack import Stack, trusting
from hydro_assets_tests.deploy.support import DATED, move_to
from hydro_assets_tests.support import (
    changed,
    hydro,
    live_project,
    replace_in,
    sql,
    versions,
    wait_for,
)

pytestmark = pytest.mark.proof
PATIENCE_S = 2400


@pytest.fixture
def state(tmp_path):
    """Not in pytest's folder, which Postgres's user may be unable to enter."""
    require("initdb", "redis-server", "caddy", "celery")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)
        shutil.copytree(Path(folder, "logs"), tmp_path / "logs")  # for whoever looks into a failure


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def stop_a_run_from_the_ui(stack, project):
    with not_publishing(project):  # so that the run waits
        ui_api.backfill(stack.client, ["raw_gauges"])
        [run] = await_runs(stack, "STARTED")
        ui_api.ask(
            stack.client,
            "mutation($id: String!) { terminateRun(runId: $id) { __typename } }",
            id=run["id"],
        )
        await_runs(stack, "CANCELED")
    return run


def await_runs(stack, status):
    return wait_for(
        lambda: time.sleep(2) or [r for r in stack.runs() if r["status"] == status], 400
    )


def kill_a_worker_in_training(stack):
    """Once it has written a checkpoint. Gives the run that it had."""
    pattern = "scratch/worker-*/.work/checkpoints/subgroup_models-*/*/[!.]*"
    deadline = time.monotonic() + PATIENCE_S
    while not (found := next(stack.state.glob(pattern), None)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    worker = found.relative_to(stack.state).parts[1]
    stack.kill(worker)
    shutil.rmtree(stack.state / "scratch" / worker)
    [run] = [
        each for each in stack.runs() if (each["worker"], each["status"]) == (worker, "STARTED")
    ]
    return run


def test_a_backfill_on_two_workers_survives_a_kill_and_a_restore(small, s3_url, state, tmp_path):
    local = shutil.copytree(small, tmp_path / "local")
    project_files = files_in(move_to(small, s3_url))
    assets = [step.name for step in select_steps(Pipeline(Project.open(local)), ())]

    with Stack(small, state).running() as stack:
        trust = trusting(state / "proxy")
        assert status_of(f"{stack.url}/graphql", "POST", trust, json={"query": "{version}"}) == 401

        stopped = stop_a_run_from_the_ui(stack, Project.open(small))
        backfill = ui_api.backfill(stack.client, assets)
        killed = kill_a_worker_in_training(stack)
        wait_for(
            lambda: time.sleep(5) or ui_api.backfill_status(stack.client, backfill) != "REQUESTED",
            PATIENCE_S,
        )
        runs = stack.runs()
        for run in reversed(runs):
            print(run["worker"], run["status"], *sorted(run["assets"]))
        assert ui_api.backfill_status(stack.client, backfill) == "COMPLETED_SUCCESS"
        assert [run["id"] for run in runs if run["status"] != "SUCCESS"] == [
            killed["id"],
            stopped["id"],
        ]
        assert [run["status"] for run in runs if run["parentRunId"] == killed["id"]] == ["SUCCESS"]
        trainers = {run["worker"] for run in runs if "subgroup_models" in run["assets"]}
        assert trainers == {"worker-1", "worker-2"}

        assert "Daily flow in sim" in stack.client.get("/reports/sim.html").text
        assert "FAILING" not in stack.command("check")
        assert "nothing was recomputed" in stack.command("exec", "hydro", "run")

        stack.command("exec", "hydro", "backup", backup := tmp_path / "backup")
        stack.command("exec", "pg_dump", "--format=custom", f"--file={backup}/dagster.dump")
        stack.command("exec", "createdb", "restored")
        stack.command("exec", "pg_restore", "--dbname=restored", backup / "dagster.dump")
        count = stack.command("exec", "psql", "restored", "-Atc", "SELECT count(*) FROM runs")
        assert int(count) == len(runs)

    assert files_in(small) == project_files
    for data in (*files_in(backup).values(), *files_in(state / "logs").values()):
        assert not any(each.encode() in data for each in (SECRET, "redis-for-", "postgres-for-"))

    hydro("run", "--project", local)
    assert changed(versions(small), versions(local)) <= DATED
    query = "FROM predictions ORDER BY ALL"
    pd.testing.assert_frame_equal(sql(small, query), sql(local, query), check_exact=True)

    Project.open(small).bucket.delete_all("")
    replace_in(small / "hydro.toml", s3_url, f"{s3_url}-restored")
    hydro("restore", backup, "--project", small)
    forecast_ids = sql(small, "FROM forecast_log")["forecast_id"]
    assert len(forecast_ids) == 1
    for root in (small, backup):
        audit = hydro("audit", forecast_ids[0], "--replay", "--project", root)
        assert "All hashes agree" in audit
        assert "The replay gives the same numbers" in audit
    assert "nothing was recomputed" in hydro("run", "--project", small)


def test_a_live_region_builds_itself_and_follows_a_revision(server, s3_url, state, tmp_path):
    root = move_to(live_project(tmp_path / "live"), s3_url)
    replace_in(root / "hydro.toml", "poll_minutes = 15", "poll_minutes = 0.3")
    project_files = files_in(root)

    def await_updates(count):
        def ended():
            time.sleep(10)
            updates = [run for run in stack.runs() if run["worker"] and run["endTime"]]
            return len(updates) >= count and updates

        assert {run["status"] for run in wait_for(ended, PATIENCE_S)} == {"SUCCESS"}

    with Stack(root, state).running() as stack:
        await_updates(1)
        # The sensor downloads it, and a worker must find it in the bucket.
        server.world.revise("09000002", server.world.last_day, value=1234.5)
        await_updates(2)
        assert {run["status"] for run in stack.runs()} == {"SUCCESS"}
        assert any("pooled_model" in run["assets"] for run in stack.runs())
        assert stack.client.get("/reports/live-conditions.html").status_code == 200

    assert files_in(root) == project_files
    assert len(sql(root, "FROM observations WHERE value = 1234.5")) == 1
    assert len(sql(root, "FROM forecast_log")) == 2
