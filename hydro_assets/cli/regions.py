"""What several commands say of a region: its notes, its scores and its pages."""

import click

from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.status import notes
from hydro_assets.defs.step import Partition


def asset_of(product: str, role: str) -> str:
    """Each product has a `report`, and may have `conditions`."""
    return role if product == "daily" else f"{product}_{role}"


def tell_region(pipeline: Pipeline, region: str, current: set[tuple[str, str]]) -> None:
    place, folder = pipeline.project.settings.places[region], pipeline.project.reports_folder
    name = region + " (simulated data)" * place.simulated
    for note in notes(pipeline, region):
        click.echo(f"{click.style('Note', fg='yellow')} on {name}: {note}")
    report, page = (
        (step := pipeline.steps.get(asset_of(place.product, role)))
        and pipeline.current(step, Partition(region))
        for role in ("report", "conditions")
    )
    if report and (report.asset, region) in current:
        click.echo(f"{report.summary['measure']} in {name}: {report.summary['scores']}")
        click.echo(f"Report: {folder / f'{region}.html'}")
    if page:
        click.echo(
            f"Latest forecast {page.summary['forecast_id']}: {folder / f'{region}-conditions.html'}"
        )
