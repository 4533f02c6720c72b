"""A project's Dagster definitions."""

import warnings
from collections.abc import Mapping
from typing import Any

import dagster as dg

from hydro_assets.defs import live, outlook_schedule
from hydro_assets.defs.alerts import has_webhook
from hydro_assets.defs.dagster_assets import dagster_asset
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.downloads import sync
from hydro_assets.project.project import Project


def build_definitions(
    project: Project, resources: Mapping[str, Any] | None = None
) -> dg.Definitions:
    """`resources` replaces `pipeline`, or `watcher`, a function that is told of progress."""
    parts = [asset_definitions(project, resources)]
    if sync.has_downloads(project):
        parts.append(dg.Definitions(assets=[live.downloads_asset(project)]))
    if project.settings.live_regions or project.settings.watched_sites:
        parts.append(live.live_definitions(project))
    if outlook_schedule.live_sites(project):
        parts.append(outlook_schedule.definitions(project))
    if has_webhook():
        parts.append(dg.Definitions(sensors=[live.failure_sensor(project)]))
    return dg.Definitions.merge(*parts)


def asset_definitions(project: Project, resources: Mapping[str, Any] | None) -> dg.Definitions:
    """Only the assets that the store keeps."""
    pipeline = Pipeline(project)
    # Range backfills are in beta. The version range and the tests cover that; users need not hear.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)
        assets = [dagster_asset(pipeline, step) for step in pipeline.steps.values()]

    @dg.resource(description="The project's settings and store, read afresh for each run.")
    def fresh_pipeline() -> Pipeline:
        return Pipeline(Project.open(project.root))

    return dg.Definitions(
        assets=assets,
        resources={
            "pipeline": fresh_pipeline,
            "watcher": dg.ResourceDefinition.none_resource("Progress goes to the run's log."),
            **(resources or {}),
        },
        # A process for each step would cost more than most steps do.
        executor=dg.in_process_executor,
    )
