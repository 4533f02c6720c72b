"""What keeps live regions current in Dagster: a job, its sensor and schedule, and alerts."""

import json
import time
from collections.abc import Iterator
from datetime import date
from typing import Any

import dagster as dg
from filelock import Timeout

from hydro_assets.defs.alerts import alert
from hydro_assets.defs.instance import QUIET_CONSOLE, run_lock, run_log
from hydro_assets.defs.runner import DOWNLOADS, Made, run_project
from hydro_assets.defs.step import partitions_text
from hydro_assets.defs.watch import look, updates
from hydro_assets.downloads import sync
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import HydroError, counted
from hydro_assets.project.project import Project

REASON_TAG = "hydro/because"
_CRON = {
    "daily": "0 3 * * *",
    "weekly": "0 3 * * 0",
    "monthly": "0 3 1 * *",
    "yearly": "0 3 1 11 *",
}
_FRESH = "Readings, weather and NWM forecasts are no older than [live] in hydro.toml allows."
_LONGEST_BACK_OFF_S = 3600
# A run takes the project's lock well within this time of starting.
_START_UP_S = 120
_WAITING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


class UpdateConfig(dg.Config):
    retrain: bool = False


def downloads_asset(project: Project) -> dg.AssetsDefinition:
    @dg.asset(
        name=DOWNLOADS,
        group_name="sources",
        check_specs=[dg.AssetCheckSpec("fresh", asset=DOWNLOADS, description=_FRESH)],
    )
    def downloads(context: dg.AssetExecutionContext) -> Iterator[Any]:
        """The project's copy of what its services hold. Materializing asks them for changes."""
        now = Project.open(project.root)
        mirrors = [Mirror(now, name, run_log(context)) for name in now.settings.places]
        if errors := [error for mirror in mirrors for error in sync.sync(mirror)]:
            raise dg.Failure("\n".join(errors), allow_retries=False)
        stale = [text for mirror in mirrors for text in sync.staleness(mirror, date.today())]
        yield dg.MaterializeResult(
            metadata=sync.newest_days(now), check_results=[dg.AssetCheckResult(**_freshness(stale))]
        )

    return downloads


def _freshness(stale: list[str]) -> dict[str, Any]:
    return {
        "check_name": "fresh",
        "passed": not stale,
        "description": " ".join(stale) or _FRESH,
        "severity": dg.AssetCheckSeverity.WARN,
    }


def live_definitions(project: Project) -> dg.Definitions:
    root, live = project.root, project.settings.live

    @dg.op(name="update_live_regions")
    def update_regions(context: dg.OpExecutionContext, config: UpdateConfig) -> None:
        def tell(made: Made) -> None:
            new = counted(made.new_version_count, "new version")
            run_log(context)(f"{made.asset} {partitions_text(made.partitions)}: {new}")

        errors: list[str] = []
        try:
            for selection, regions, retrain in updates(Project.open(root), config.retrain):
                errors += run_project(
                    Project.open(root),
                    selection,
                    regions=regions,
                    retrain=retrain,
                    on_made=tell,
                    on_progress=run_log(context),
                ).errors
        except HydroError as error:
            errors.append(str(error))
        if errors:
            raise dg.Failure("\n".join(errors), allow_retries=False)

    @dg.job(executor_def=dg.in_process_executor)
    def update() -> None:
        """Downloads what is new, and starts a run for each asset that it affects."""
        update_regions()

    @dg.sensor(
        job=update,
        minimum_interval_seconds=max(1, round(60 * live.poll_minutes)),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_data(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Polls the services and the sites' files, and launches an update when any has news."""
        now = Project.open(root)
        try:
            with run_lock(now).acquire(blocking=False):
                return _tick(context, now)
        except Timeout:
            return dg.SensorResult(skip_reason="A run is under way.")

    schedules = (
        [
            dg.ScheduleDefinition(
                name="retrain",
                job=update,
                cron_schedule=_CRON[live.retrain],
                run_config=dg.RunConfig(
                    {"update_live_regions": UpdateConfig(retrain=True)}, **QUIET_CONSOLE
                ),
                default_status=dg.DefaultScheduleStatus.RUNNING,
                description="Rolls the periods forward, and retrains the models that are behind.",
            )
        ]
        if live.retrain != "never"
        else []
    )
    return dg.Definitions(jobs=[update], sensors=[new_data], schedules=schedules)


def _tick(context: dg.SensorEvaluationContext, project: Project) -> dg.SensorResult:
    """Needs the run lock."""
    if list(_runs_under_way(context.instance)):
        return dg.SensorResult(skip_reason="A run is under way.")
    found, before = look(project), json.loads(context.cursor or "{}")
    for event, texts in (("failure", found.faults), ("stale", found.stale)):
        for text in texts:
            try:
                alert(project, event, text)
            except HydroError as error:
                context.log.warning(str(error))
    check = dg.AssetCheckEvaluation(asset_key=dg.AssetKey(DOWNLOADS), **_freshness(found.stale))
    wait_s = _back_off_s(context.instance, 60 * project.settings.live.poll_minutes)
    # Only regions that have been due ever since the last update wait. One must not delay the rest.
    newly_due = set(found.due) - set(before.get("due", found.due))
    is_due = bool(found.due) and (wait_s <= 0 or bool(newly_due))
    waiting = (
        f"The last update failed. The next is in {wait_s:.0f} s."
        if found.reasons
        else "Nothing is new."
    )
    return dg.SensorResult(
        run_requests=[
            dg.RunRequest(
                run_config=QUIET_CONSOLE, tags={REASON_TAG: "; ".join(found.reasons)[:200]}
            )
        ]
        if is_due
        else None,
        skip_reason=None if is_due else " ".join(found.faults) or waiting,
        cursor=json.dumps(
            {"modified_since": found.cursors, "stale": found.stale, "due": found.due}
        ),
        asset_events=[check] * (sync.has_downloads(project) and before.get("stale") != found.stale),
    )


def _runs_under_way(instance: dg.DagsterInstance) -> Iterator[dg.DagsterRun]:
    """Fails those whose process has died, which the caller's holding the lock shows."""
    for record in instance.get_run_records(dg.RunsFilter(job_name="update", statuses=_WAITING)):
        is_queued = record.dagster_run.status is dg.DagsterRunStatus.QUEUED
        if is_queued or time.time() - record.update_timestamp.timestamp() < _START_UP_S:
            yield record.dagster_run
        else:
            instance.report_run_failed(record.dagster_run, "The update's process has gone.")


def _back_off_s(instance: dg.DagsterInstance, poll_s: float) -> float:
    """The time left of a wait that doubles with each update that fails in a row."""
    records = instance.get_run_records(dg.RunsFilter(job_name="update"), limit=10)
    failed = [each.dagster_run.is_failure for each in records]
    if not (count := [*failed, False].index(False)):
        return 0
    wait_s = min(_LONGEST_BACK_OFF_S, poll_s * 2 ** (count - 1))
    return float(records[0].update_timestamp.timestamp() + wait_s - time.time())


def failure_sensor(project: Project) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=10
    )
    def failures(context: dg.RunFailureSensorContext) -> None:
        """Posts each failed run's cause to the webhook in HYDRO_WEBHOOK_URL."""
        errors = (each.step_failure_data.error for each in context.get_step_failure_events())
        causes = [
            (error.cause or error)
            .message.strip()
            .removeprefix("dagster._core.definitions.events.Failure: ")
            for error in errors
            if error
        ]
        alert(project, "failure", "\n".join(causes) or str(context.failure_event.message))

    return failures
