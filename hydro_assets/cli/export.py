"""`hydro export`, and a forecast's rows as users get them."""

from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from hydro_assets.errors import HydroError, counted
from hydro_assets.project.project import Project
from hydro_assets.reports import export
from hydro_assets.reports.hourly_conditions import CHANCE
from hydro_assets.store import record
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Store


def forecast_regions(project: Project) -> dict[str, str]:
    """With the asset that issues each one's forecasts."""
    places = project.settings.places.items()
    return {
        name: record.ASSETS[each.product] for name, each in places if each.product in record.ASSETS
    }


def forecast_rows(
    project: Project, store: Store, forecast: Manifest, unit: str | None
) -> pd.DataFrame:
    """A daily flow is converted. Other products' values keep their unit."""
    rows, details = (store.table([forecast], part=f"^{name}") for name in record.TABLES[:2])
    if forecast.asset == record.FORECASTS:
        rows = export.in_unit(
            rows, details["area_km2"], unit or project.settings.forecast.flow_unit
        )
    rows = rows.join(details.filter([CHANCE]))
    return rows.assign(simulated=project.settings.is_simulated(rows["region"].iloc[0]))


def _exported_rows(
    project: Project, store: Store, forecast: Manifest, unit: str | None
) -> pd.DataFrame:
    rows = forecast_rows(project, store, forecast, unit)
    if forecast.asset != record.ASSETS["outlook"]:
        return rows
    return export.with_seasons(rows, store.table([forecast], part=f"^{record.SEASONS}"))


def write(project: Project, path: Path, ids: Sequence[str], unit: str | None) -> None:
    store, faults = Store(project.store_folder), list[str]()
    if not (regions := forecast_regions(project)):
        raise HydroError('Floods are not forecasts. Use `hydro sql "FROM flood_quantiles" > FILE`.')
    latest = (store.current(asset, name) for name, asset in regions.items())
    chosen = list(
        filter(None, [record.find(store, each, faults) for each in dict.fromkeys(ids)] or latest)
    )
    if faults or not chosen:
        raise HydroError(
            faults[0] if faults else "There is no forecast yet. Issue one with `hydro forecast`."
        )
    if unit and all(each.asset != record.FORECASTS for each in chosen):
        raise HydroError("--unit converts only daily flow. These forecasts keep their own unit.")
    rows = pd.concat(
        [_exported_rows(project, store, each, unit) for each in chosen], ignore_index=True
    )
    attributes = store.current("catchment_attributes", rows["region"].iloc[0])
    export.export(
        rows, store.table([attributes]).set_index("gauge_id") if attributes else None, path
    )
    click.echo(f"Wrote {counted(len(rows), 'row')} to {path}")
