"""Assets that issue the daily forecasts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from hydro_assets.daily.forecasting.registry import MODELS, REFITS, REGISTRY
from hydro_assets.daily.forecasting.weather import MEMBER_COUNT, Outlook
from hydro_assets.defs.assets.daily.forecast_models import (
    FORECAST_CODE,
    load_forecaster,
    serving_models,
    subgroup_of,
)
from hydro_assets.defs.build import Build, water_year_of
from hydro_assets.defs.sites import forecast_draft
from hydro_assets.defs.step import Grain, Inputs, SourceFiles, step
from hydro_assets.downloads import gauges, outlines, weather_ahead
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import HydroError
from hydro_assets.project.settings import Region
from hydro_assets.store.manifest import Summary
from hydro_assets.store.record import AS_OF, FORECASTS
from hydro_assets.store.store import Draft, Store


def _outlook_files(mirror: Mirror) -> SourceFiles:
    paths = weather_ahead.files(mirror)
    return SourceFiles(weather_ahead.address(mirror), {path.name: path for path in paths}, [])


@step(
    Grain.REGION,
    "forecasting",
    kinds=("zarr",),
    is_wanted=lambda settings: any(each.weather_ahead for each in settings.regions.values()),
    code=("downloads.weather_ahead",),
    source=_outlook_files,
    downloads=(gauges.SITES, outlines.POLYGONS, weather_ahead.WEATHER_AHEAD),
)
def weather_forecasts(build: Build) -> Draft:
    """The latest GEFS or GFS run as daily basin means, and a year of earlier runs' first days."""
    if not weather_ahead.files(build.mirror):
        return Draft([], {"members": 0})
    members, first_days = weather_ahead.read(build.mirror)
    summary: Summary = {"members": members.sizes["member"], "run": members.attrs["init_time"]}
    return Draft([("members", members), ("first_days", first_days)], summary)


def recent_inputs(store: Store, region: Region, inputs: Inputs) -> Inputs:
    """The serving models, and only the years that a forecast reads."""
    chosen = serving_models(store, inputs)
    forcing = chosen.get("reanalysis_forcing", [])[-MEMBER_COUNT - 2 :]
    chosen["reanalysis_forcing"] = forcing
    last_year = water_year_of(forcing[-1]) if forcing else 0
    flow_years = range(last_year - 2, last_year + 1 + region.is_live)
    chosen["raw_gauges"] = [
        each for each in chosen.get("raw_gauges", []) if water_year_of(each) in flow_years
    ]
    return chosen


def issue(
    store: Store, inputs: Inputs, settings: Mapping[str, Any], forecast_id: str | None = None
) -> Draft:
    """A function of stored versions and recorded settings alone, so that an audit can repeat it."""
    from hydro_assets.daily.forecasting.issue import issue_forecast

    region = inputs[REGISTRY][0].partition
    models = [*inputs.get(MODELS, []), *inputs.get(REFITS, [])]
    if not (inputs.get("reanalysis_forcing") and inputs.get("raw_gauges")):
        raise HydroError(f"Region {region} has no forcing with flow in the years before the issue.")
    forcing = xr.concat(
        [store.dataset(each) for each in inputs["reanalysis_forcing"]],
        "time",
        join="outer",
        data_vars="all",
    )
    outlooks = (
        Outlook(store.dataset(each, "^members"), store.dataset(each, "^first_days"))
        for each in inputs.get("weather_forecasts", [])
    )
    as_of = settings.get(AS_OF)
    made = issue_forecast(
        {
            subgroup_of(each): load_forecaster(store, each)
            for each in sorted(models, key=subgroup_of)
        },
        forcing,
        store.table(
            inputs["raw_gauges"], ["gauge_id", "time", "value", "unit", "approved", "qualifier"]
        ),
        follows_flow=settings["is_live"],
        last_known_day=pd.Timestamp(as_of[:10]) - pd.Timedelta(days=1) if as_of else None,
        outlook=next(outlooks, None),
    )
    rows = made.rows.assign(issue_time=made.issue_day, unit="mm/day")
    draft = forecast_draft(forecasts, region, rows, (inputs, settings), forecast_id, made.notes)
    draft.summary["last day of forcing"] = str(made.last_weather_day.date())
    return draft


@step(
    Grain.REGION,
    "forecasting",
    inputs=dict.fromkeys(
        (REGISTRY, MODELS, REFITS, "raw_gauges", "reanalysis_forcing", "weather_forecasts")
    ),
    narrow=recent_inputs,
    settings=("is_live",),
    code=(*FORECAST_CODE, "defs.assets.daily.forecast_models", "defs.sites"),
    schema=FORECASTS,
    serves=True,
    replay=issue,
)
def forecasts(build: Build) -> Draft:
    """Flow 1 to 7 days ahead at every gauge. Every version stays in the table `forecasts`."""
    return issue(build.store, build.inputs, {"is_live": build.region.is_live})
