"""What a deployment asks of the Dagster instance and of the graph."""

import errno

import dagster as dg
import pytest
import sqlalchemy

from hydro_assets.definitions import build_definitions
from hydro_assets.defs.daemon import twice_in_a_row
from hydro_assets.defs.event_log import QuickEventLog
from hydro_assets.defs.instance import COMMAND_LINE_TAG, open_instance
from hydro_assets.defs.runner import run_project
from hydro_assets.project.project import Project
from hydro_assets_tests.support import hydro


def test_a_disk_that_fills_while_dagsters_databases_are_made_leaves_none(unbuilt, monkeypatch):
    def make_one_table(metadata, engine):
        metadata.tables["runs"].create(engine)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(sqlalchemy.MetaData, "create_all", make_one_table)
        assert "No space left on the disk" in hydro("run", "--project", unbuilt, status=2)
    with open_instance(Project.open(unbuilt)) as instance:
        applied, newest = instance.run_storage.alembic_version()
        assert applied == newest


def test_a_run_stopped_after_its_last_publication_is_ended_by_the_next(
    small, run_history, monkeypatch
):
    def stop(runner):
        runner._instance.add_run(
            dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags=COMMAND_LINE_TAG)
        )
        raise KeyboardInterrupt

    project = Project.open(small)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hydro_assets.defs.runner._Runner.finish", stop)
        run_project(project, ["dams"])
    assert "nothing was recomputed" in hydro("run", "dams", "--project", small)
    with open_instance(project) as instance:
        assert [run.status.name for run in instance.get_runs()] == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize(
    ("asset", "pool", "partitions_per_run"),
    [("subgroup_models", "training", 1), ("raw_gauges", None, None)],
)
def test_a_training_has_a_run_of_its_own_and_a_limit(
    unbuilt_original, asset, pool, partitions_per_run
):
    definition = build_definitions(Project.open(unbuilt_original)).get_assets_def(
        dg.AssetKey(asset)
    )
    assert definition.op.pool == pool
    assert definition.backfill_policy.max_partitions_per_run == partitions_per_run


def test_dagsters_own_event_log_reads_and_extends_what_ours_wrote(small, run_history):
    project = Project.open(small)
    run_project(project, ["dams"])
    with dg.DagsterInstance.from_config(str(project.dagster_home)) as plain:
        [run] = plain.get_runs()
        count, schemas = len(plain.all_logs(run.run_id)), []
        assert plain.get_latest_materialization_event(dg.AssetKey("dams")).run_id == run.run_id
        plain.report_engine_event("from the UI", run)
        for shard in (run.run_id, "made-by-dagster"):
            with plain.event_log_storage.run_connection(shard) as connection:
                query = "SELECT sql FROM sqlite_master UNION SELECT * FROM alembic_version"
                schemas.append(connection.exec_driver_sql(query).all())
    assert schemas[0] == schemas[1]
    with open_instance(project) as ours:
        assert isinstance(ours.event_log_storage, QuickEventLog)
        assert len(ours.all_logs(run.run_id)) == count + 1 > 10


def test_a_backfill_ends_only_after_a_look_that_began_with_its_runs_over():
    answers = iter([False, True, False, True, True])
    are_complete = twice_in_a_row(lambda *_: next(answers))
    assert [are_complete("backfill", None, None) for _ in range(5)] == [False] * 4 + [True]
