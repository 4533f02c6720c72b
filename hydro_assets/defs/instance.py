"""The project's Dagster instance, shared by the command line and the UI."""

import errno
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from hydro_assets.errors import HydroError
from hydro_assets.project import sharing
from hydro_assets.project.project import Project
from hydro_assets.store.objects import write_atomically

if TYPE_CHECKING:
    import dagster as dg

_NEARLY_FULL_BYTES = 10e6
COMMAND_LINE_TAG = {"hydro/launched_by": "hydro run"}
# Failures are told in our own words, and Dagster's traces stay in the run's log.
QUIET_CONSOLE = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def open_instance(project: Project) -> dg.DagsterInstance:
    home = project.dagster_home
    # Two processes that set up one SQLite instance together can corrupt it.
    with sharing.local_lock(project, "instance"):
        if not home.exists():
            # Dagster would take databases that it was stopped in making for those of an old release.
            unfinished = home.with_name(f"{home.name}.partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            with _instance_in(unfinished) as instance:
                instance.get_runs_count()  # each database is made when it is first used
                instance.all_asset_keys()
                instance.all_instigator_state()
            unfinished.rename(home)
        return _instance_in(home)


def _instance_in(home: Path) -> dg.DagsterInstance:
    import dagster as dg
    from dagster._core.instance import InstanceRef

    for name in ("dagster.yaml", "workspace.yaml"):
        if not (home / name).exists():
            write_atomically(
                home / name, files(__package__).joinpath(f"instance_files/{name}").read_bytes()
            )
    reference = InstanceRef.from_dir(str(home))
    if reference.storage_data == InstanceRef.config_defaults(str(home))["storage"]:
        quick = {"module": f"{__package__}.event_log", "class": "QuickEventLog"}
        log = {"event_log_storage": quick | {"config": {"base_dir": str(home / "history/runs")}}}
        reference = InstanceRef.from_dir(str(home), overrides=log)
    return dg.DagsterInstance.from_ref(reference)


def run_lock(project: Project) -> sharing.Lock:
    return sharing.lock(project, "run")


def is_running(project: Project) -> bool:
    try:
        with run_lock(project).acquire(blocking=False):
            return False
    except Timeout:
        return True


def run_log(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Callable[[str], object]:
    """Writes to the run's log in the UI. The instance drops `context.log.info`."""
    return lambda text: context.instance.report_engine_event(text, context.run)


def publishing(project: Project) -> AbstractContextManager[None]:
    """Any number of processes may publish at once, but none while versions are being freed."""
    return sharing.store_lock(project, shared=True)


def not_publishing(project: Project) -> AbstractContextManager[None]:
    return sharing.store_lock(project, shared=False)


@contextmanager
def one_run_at_a_time(project: Project, say: Callable[[str], object]) -> Iterator[None]:
    """The store is safe without this. It saves two commands from training the same models."""
    lock = run_lock(project)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another run on this project.")
        lock.acquire()
    try:
        yield
    except Exception as error:
        if isinstance(error, HydroError) or not _comes_of_a_full_disk(error, project):
            raise
        raise HydroError(
            f"No space left on the disk of {project.local_folder}. Nothing stored was harmed. "
            "Free some, and run again."
        ) from None
    finally:
        lock.release()


def _comes_of_a_full_disk(error: BaseException | None, project: Project) -> bool:
    """Dagster wraps the cause, and SQLite calls it an I/O error or a file that cannot be opened."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        if isinstance(error, sqlite3.OperationalError) and (
            "disk is full" in str(error)
            or shutil.disk_usage(project.local_folder).free < _NEARLY_FULL_BYTES
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """A killed command leaves its run started, holding a place in the queue. Needs the run lock."""
    import dagster as dg

    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags=COMMAND_LINE_TAG)):
        instance.report_run_failed(run, "The command was stopped before this run ended.")
