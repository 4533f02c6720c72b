"""Commands that make a project."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hydro_assets.cli.options import PATH, open_project, project_option

_PRODUCTS = click.Choice(
    ["daily", "floods", "stage", "correction", "outlook"], case_sensitive=False
)


def _region_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option("--product", type=_PRODUCTS, default="daily", show_default=True),
        click.option(
            "--from",
            "source",
            type=PATH,
            help="A folder of basins, a file of peaks, or a table with a column for each series.",
        ),
        click.option(
            "--huc", metavar="CODES", help="Live USGS gauges in these units, as in 14,15."
        ),
        click.option(
            "--gauges",
            type=PATH,
            metavar="FILE",
            help="Gauge ids. Without --from, live USGS gauges.",
        ),
        click.option("--dams", metavar="PATH", help="GAGES-II, a NID file, or nid to download it."),
        click.option(
            "--weather", metavar="NAME", help="gridmet, era5-land, or ERA5 grids' path or address."
        ),
        click.option("--polygons", metavar="FILE", help="Catchment outlines. Default: from NLDI."),
        click.option("--forcing", metavar="NAME", help="CAMELS-US forcings, as in daymet,nldas."),
        click.option(
            "--descriptors", type=PATH, help="floods: GAGES-II, or a table of catchments."
        ),
        click.option(
            "--ungauged", type=PATH, help="floods: descriptors of catchments to estimate."
        ),
        click.option(
            "--target", metavar="COLUMN", help="The series to forecast, or a gauge: usgs:05082500."
        ),
        click.option(
            "--inputs",
            metavar="COLUMNS",
            help="With commas between. Default: the other numbers. Also feeds: usgs:05054000, "
            "ndawn:Fargo, era5-land.",
        ),
        click.option(
            "--timezone", metavar="ZONE", help="Of times with none, as in America/Chicago or UTC-6."
        ),
        click.option("--unit", metavar="UNIT", help="The target's. A table is not converted."),
        click.option(
            "--flood-stage", type=float, help="stage: the level to give the chance of passing."
        ),
        click.option(
            "--nwm", metavar="COLUMN", help="correction: a retrospective run, or 2.1 or 3.0."
        ),
        click.option(
            "--nwm-forecasts", metavar="PATH", help="correction: issued forecasts, or nwps."
        ),
        click.option("--indices", metavar="PATH", help="outlook: climate index files."),
        click.option(
            "--daily-region", metavar="NAME", help="outlook: the region with its flow and weather."
        ),
        click.option(
            "--train", metavar="A/B", help="As in 1999-10-01/2008-09-30. Both ends count."
        ),
        click.option("--validate", metavar="A/B", help="The period that chooses among models."),
        click.option("--test", metavar="A/B", help="The period that judges them."),
        click.option("--simulated", is_flag=True, help="Label all output as simulated."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
def demo(folder: Path | None) -> None:
    """Run every product on simulated rivers, offline."""
    from hydro_assets.cli.demo import tell_demo

    tell_demo(folder)


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@_region_options
@click.option("--region", metavar="NAME", help="The region's name. Default: the name of DIR.")
def init(folder: Path, region: str | None, **options: Any) -> None:
    """Make a project from your files, or from live USGS gauges.

    Without --train, --validate and --test, the record is split in that order.
    """
    from hydro_assets.cli.init import tell_new_region
    from hydro_assets.project.init.create import init_project
    from hydro_assets.project.init.request import RegionRequest

    project = init_project(folder, RegionRequest(**options), region)
    tell_new_region(project, *project.settings.places)


@click.command()
@click.argument("name")
@_region_options
@project_option
def add(name: str, **options: Any) -> None:
    """Add a region to the project, of any product."""
    from hydro_assets.cli.init import tell_new_region
    from hydro_assets.project.init.create import add_region
    from hydro_assets.project.init.request import RegionRequest

    tell_new_region(add_region(open_project(), name, RegionRequest(**options)), name)
