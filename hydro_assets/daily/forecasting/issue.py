"""One day's forecast for a region: when it is issued from, what it may use, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.catchments.runoff import runoff_mm_per_day
from hydro_assets.daily.basins import WARM_UP_DAYS
from hydro_assets.daily.forecasting.days import days_after
from hydro_assets.daily.forecasting.forecaster import Forecaster, Forecasts
from hydro_assets.daily.forecasting.spread import LEVELS
from hydro_assets.daily.forecasting.weather import LEAD_DAYS, Outlook
from hydro_assets.errors import HydroError, counted, listed
from hydro_assets.learning.feedback import FORGOTTEN_AGE
from hydro_assets.quality.variables import REQUIRED_FORCING

LONGEST_BRIDGE_DAYS = 45
QUANTILE_COLUMNS = [f"q{round(100 * level):02}" for level in LEVELS]
_LATE_DAYS = 2


@dataclass(frozen=True)
class Issue:
    """`rows` has a row for each gauge and valid day, in mm/day."""

    issue_day: pd.Timestamp
    last_weather_day: pd.Timestamp
    rows: pd.DataFrame
    notes: list[str]


def trusted(observations: pd.DataFrame) -> pd.DataFrame:
    """Ice and backwater spoil the rating curve, until USGS has reviewed the reading."""
    is_flagged = (
        observations["qualifier"]
        .astype("str")
        .str.contains(r"\b(?:ice|backwater|bkw)\b", case=False, na=False)
    )
    return observations[~is_flagged | observations["approved"].astype("boolean").fillna(False)]


def _last_full_day(gauge_counts: pd.Series[int], share: float) -> pd.Timestamp:
    recent = gauge_counts[gauge_counts > 0].sort_index().iloc[-LONGEST_BRIDGE_DAYS:]
    day: pd.Timestamp = recent.index[recent >= share * recent.max()][-1]
    return day


def issue_forecast(
    forecasters: Mapping[str, Forecaster],
    forcing: xr.Dataset,
    observations: pd.DataFrame,
    *,
    follows_flow: bool,
    last_known_day: pd.Timestamp | None = None,
    outlook: Outlook | None = None,
) -> Issue:
    """From the last day with complete forcing or, if it `follows_flow`, a later day with flow."""
    served = [gauge_id for each in forecasters.values() for gauge_id in each.descriptors.index]
    if not forcing.indexes["gauge_id"].isin(served).any():
        raise HydroError(
            f"The serving models are for {listed(served, most=3)}, but the forcing is for "
            f"{listed(forcing.indexes['gauge_id'], most=3)}. Retrain them with `hydro run`."
        )
    forcing = forcing.sel(time=slice(None, last_known_day))
    if last_known_day:
        observations = observations[observations["time"] <= last_known_day]
    complete_counts = (
        forcing[list(REQUIRED_FORCING)]
        .to_dataarray()
        .notnull()
        .all("variable")
        .sum("gauge_id")
        .to_series()
    )
    if not complete_counts.any():
        raise HydroError(
            f"There is no forcing up to {last_known_day}, so nothing to forecast from."
        )
    issue_day = weather_day = _last_full_day(complete_counts, 0.9)
    if follows_flow and len(observations):
        flow_day = _last_full_day(observations["time"].value_counts(), 0.3)
        issue_day = min(
            max(flow_day, weather_day), weather_day + pd.Timedelta(days=LONGEST_BRIDGE_DAYS)
        )
    bridge_days = (issue_day - weather_day).days
    if outlook and not -LEAD_DAYS < (outlook.run_time - issue_day).days <= 1:
        outlook = None  # a run from the future would be a hindcast, and an old one says nothing

    days = pd.date_range(weather_day - pd.Timedelta(days=WARM_UP_DAYS), issue_day, unit="us")
    issue_days = pd.DatetimeIndex([issue_day])
    tables = []
    for subgroup, forecaster in forecasters.items():
        area_km2 = forecaster.descriptors["area_km2"]
        observed_mm = runoff_mm_per_day(trusted(observations), area_km2, days)
        rows = _rows(forecaster.forecast(forcing, observed_mm, issue_days, bridge_days, outlook))
        tables.append(rows.assign(subgroup=subgroup, area_km2=rows["gauge_id"].map(area_km2)))
    every = (
        pd.concat(tables)
        .drop_duplicates(["gauge_id", "valid_time"])
        .sort_values(["gauge_id", "valid_time"])
    )
    rows = every.dropna(subset="value").reset_index(drop=True)
    if rows.empty:
        raise HydroError(
            f"No gauge can be forecast from {issue_day.date()}: that needs the forcing of the months "
            "before, and of an earlier year."
        )

    notes = [
        "No weather forecast was used: the same dates of earlier years stand for the weather ahead."
    ]
    if outlook:
        ahead = days_after(pd.DatetimeIndex([weather_day]), bridge_days + LEAD_DAYS)
        notes = [
            outlook.description(
                forcing.sel(time=slice(None, weather_day)),
                pd.Index(rows["gauge_id"].unique()),
                ahead,
            )
        ]
    if (observations["time"] > issue_day).any() and not follows_flow:
        notes.append(
            f"Flow after {issue_day.date()} was not used: most gauges' forcing ends on that day."
        )
    if bridge_days:
        notes.append(
            f"The forcing ends on {weather_day.date()}, so that weather also bridges "
            f"{counted(bridge_days, 'day')} up to the issue."
        )
    if lacking := sorted(set(every["gauge_id"]) - set(rows["gauge_id"])):
        notes.append(f"No forecast for {listed(lacking, most=20)}: recent forcing is missing.")
    if not (rows["reading_age_days"] < FORGOTTEN_AGE).any():
        notes.append(
            f"No gauge has usable flow in the {FORGOTTEN_AGE} days up to {issue_day.date()}, so this "
            "forecast rests on weather alone. `hydro forecast --as-of DATE` issues from an earlier day."
        )
    elif len(late := rows.loc[~(rows["reading_age_days"] <= _LATE_DAYS), "gauge_id"].unique()):
        notes.append(
            f"No usable flow for {_LATE_DAYS + 1} days or more at {listed(late, most=20)}: their "
            "bands are wider."
        )
    return Issue(issue_day, weather_day, rows, notes)


def _rows(forecasts: Forecasts) -> pd.DataFrame:
    keys = pd.MultiIndex.from_product(
        [forecasts.gauge_ids, forecasts.valid_days], names=["gauge_id", "valid_time"]
    )
    normal = forecasts.normal_quantiles_mm.reshape(len(keys), -1)
    columns = {
        "value": forecasts.value_mm.ravel(),
        **dict(zip(QUANTILE_COLUMNS, forecasts.quantiles_mm.reshape(len(keys), -1).T, strict=True)),
        "persistence": forecasts.persistence_mm.ravel(),
        "climatology": forecasts.normal_mm.ravel(),
        **{
            f"normal_{name}": normal[:, QUANTILE_COLUMNS.index(name)]
            for name in ("q10", "q25", "q50", "q75", "q90")
        },
        "reading_age_days": np.nan_to_num(forecasts.reading_age_days, posinf=np.nan).repeat(
            LEAD_DAYS
        ),
    }
    return pd.DataFrame(columns, keys, dtype=np.float32).reset_index()
