"""Commands that issue forecasts, and account for them."""

from pathlib import Path

import click

from hydro_assets.cli.options import PATH, open_project, project_option
from hydro_assets.errors import HydroError


@click.command()
@click.option(
    "--as-of",
    metavar="TIME",
    help="Use only what was known then. ISO, and UTC unless it has a zone.",
)
@project_option
def forecast(as_of: str | None) -> None:
    """Take in new data, and issue every region's forecast. It never retrains."""
    from hydro_assets.cli.forecast import issue

    issue(open_project(), as_of)


@click.command()
@click.argument("forecast_id", required=False)
@click.option("--replay", is_flag=True, help="Compute it again from the stored versions.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.option("--openlineage", is_flag=True, help="OpenLineage run events, one a line.")
@click.option("--gauge", metavar="ID", help="Only this gauge's files and revisions.")
@click.option("--version", metavar="HASH", help="A stored version, or its start.")
@project_option
def audit(
    forecast_id: str | None,
    replay: bool,
    as_json: bool,
    openlineage: bool,
    gauge: str | None,
    version: str | None,
) -> None:
    """Show what a forecast was made from, and check every hash. Status 1 if one disagrees.

    Without FORECAST_ID, lists the forecasts, or those that --gauge or --version went into.
    """
    from hydro_assets.cli.audit import tell_audit, tell_uses

    if forecast_id and not version:
        form = "json" if as_json else "openlineage" if openlineage else "text"
        tell_audit(open_project(), forecast_id, gauge, form, replay)
    elif forecast_id or replay or openlineage or (gauge and version):
        raise HydroError(
            "--replay and --openlineage need a forecast's id, and --version stands alone."
        )
    else:
        tell_uses(open_project(), gauge, version, as_json)


@click.command()
@click.argument("file", type=PATH)
@click.argument("forecast_ids", nargs=-1)
@click.option(
    "--unit", type=click.Choice(["cfs", "m3/s", "mm/day"]), help="Default: flow_unit in hydro.toml."
)
@project_option
def export(file: Path, forecast_ids: tuple[str, ...], unit: str | None) -> None:
    """Write forecasts to a .csv, .parquet or .nc FILE. Default: each region's latest."""
    from hydro_assets.cli.export import write

    write(open_project(), file, forecast_ids, unit)


@click.command()
@click.argument("action", type=click.Choice(["pin", "unpin", "rollback"]), required=False)
@click.argument("subgroup", required=False)
@click.argument("version", required=False)
@click.option("--region", metavar="NAME", help="Needed for an action if there are several.")
@project_option
def models(
    action: str | None, subgroup: str | None, version: str | None, region: str | None
) -> None:
    """Show which forecasting model serves each subgroup, or change that."""
    from hydro_assets.cli.models import amend_models, list_models

    if action is None:
        list_models(open_project(), region)
    elif subgroup is None or (version and action != "pin"):
        raise HydroError(f"Use `hydro models {action} SUBGROUP{' [VERSION]' * (action == 'pin')}`.")
    else:
        amend_models(open_project(), region, action, subgroup, version)
