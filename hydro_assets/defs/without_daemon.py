"""What the daemon does with the sensor, in this process: for the demo and the tests."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from hydro_assets.defs.graph import build_definitions
from hydro_assets.defs.instance import open_instance
from hydro_assets.defs.live import REASON_TAG
from hydro_assets.errors import HydroError
from hydro_assets.project.project import Project


def tick(project: Project, cursor: str | None = None) -> Any:
    """The sensor's run requests, skip message and cursor, in a class that Dagster keeps private."""
    with open_instance(project) as instance:
        sensor = build_definitions(project).resolve_sensor_def("new_data")
        return sensor.evaluate_tick(dg.build_sensor_context(instance, cursor=cursor))


def update(
    project: Project, run_config: Mapping[str, Any] | None, **options: Any
) -> dg.ExecuteInProcessResult:
    with open_instance(project) as instance:
        job = build_definitions(project).resolve_job_def("update")
        return job.execute_in_process(run_config, instance, **options)


def follow_sensor(project: Project) -> str:
    """One tick, and the update that it asks for. Gives its reason."""
    found = tick(project)
    for request in found.run_requests or []:
        try:
            update(project, request.run_config, tags=request.tags)
        except dg.Failure as failure:
            raise HydroError(failure.description) from None
        return str(request.tags[REASON_TAG])
    return str(found.skip_message).rstrip(".")
