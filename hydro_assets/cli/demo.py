"""The command `demo`: every product, an update by the sensor, and an audit."""

from pathlib import Path

import click

from hydro_assets.cli.audit import tell_audit
from hydro_assets.cli.output import command_for
from hydro_assets.cli.run import run_and_tell
from hydro_assets.errors import counted
from hydro_assets.project.demo import regions
from hydro_assets.project.project import Project
from hydro_assets.store import record
from hydro_assets.store.store import Store


def tell_demo(folder: Path | None) -> None:
    project = regions.demo_project(folder or Path(regions.DEFAULT_FOLDER))
    click.echo(f"Simulated rivers, not real ones, are in {project.root}")
    run_and_tell(project, ())
    if hour_count := regions.add_readings(project):
        _tell_update(project, hour_count)
    click.echo(f"\nOpen the Dagster UI with: {command_for(project, 'ui')}")


def _tell_update(project: Project, hour_count: int) -> None:
    from hydro_assets.defs.without_daemon import follow_sensor

    click.echo(f"\n{counted(hour_count, 'new reading')} of {regions.STAGE_REGION} arrive.")
    click.echo(f"The sensor found: {follow_sensor(project)}.")
    forecast_id = record.id_of(record.issued(Store(project.store_folder))[-1])
    click.echo(f"\n{command_for(project, 'audit')} {forecast_id} --replay")
    tell_audit(project, forecast_id, None, "text", replay=True)
