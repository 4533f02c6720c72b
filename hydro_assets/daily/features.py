"""The daily model's inputs, from forcing and descriptors. No input looks ahead in time."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from hydro_assets.catchments.signatures import SIGNATURES
from hydro_assets.catchments.snow import MELT_MM_PER_DEGREE_DAY, snow_share
from hydro_assets.quality.variables import REQUIRED_FORCING, base_variable

Days = NDArray[np.float32]

_DEEPEST_SNOW_MM = 3000
_WETNESS_MEMORIES_DAYS = (7, 30, 120, 365)
_RECENT_DAYS, _RECENT_SHARE_NEEDED = 120, 0.9
_NOT_INPUTS = ("observed_days", "gauge_area_km2", "polygon_area_km2", "degree_of_regulation")
# Descriptors that span orders of magnitude, with what is added before taking logarithms.
_LOG_OFFSETS = {
    "area_km2": 0.0,
    "precipitation_mm_per_day": 0.01,
    "aridity": 0.01,
    "flow_mean_mm_per_day": 0.01,
    "flow_std_mm_per_day": 0.01,
    "runoff_ratio": 0.1,
    "dam_count": 1.0,
    "major_dam_count": 1.0,
    "dam_storage_mm": 1.0,
}


def shared_forcing_names(forcing: xr.Dataset) -> list[str]:
    """The variables that every gauge has on nearly all of the days that it has rain for."""
    known_days = forcing.count("time")
    return [
        name
        for name in sorted(map(str, forcing.data_vars))
        if name in REQUIRED_FORCING or (known_days[name] >= 0.9 * known_days["precipitation"]).all()
    ]


def dynamic_inputs(
    weather: Mapping[str, Days],
    angle: NDArray[np.floating],
    mean_rain_mm: NDArray[np.floating],
    derived: bool,
    day_before: Mapping[str, Days] | None = None,
) -> dict[str, Days]:
    """Each input by gauge and day, with NaN where the weather is missing. `angle` is the season's.

    Without `derived`, they are the paper's: the forcing and the day of the year. `day_before` has
    the inputs of a day to go on from.
    """
    inputs, names = dict(weather), list(weather)
    rain, temperature = inputs["precipitation"], inputs["temperature_mean"]
    angle = np.broadcast_to(angle.astype(np.float32), rain.shape)
    if not derived:
        return inputs | {"day_of_year": angle}
    inputs |= {
        **{f"root_{n}": np.sqrt(inputs[n]) for n in names if base_variable(n) == "precipitation"},
        "frozen_precipitation": rain * (temperature < 0),
        "degree_days": np.maximum(temperature, 0),
        "season_sine": np.sin(angle),
        "season_cosine": np.cos(angle),
    }
    if {"temperature_max", "temperature_min"} <= set(names):
        inputs["temperature_range"] = inputs["temperature_max"] - inputs["temperature_min"]
    mean_rain_mm = np.maximum(mean_rain_mm, 0.01).astype(np.float32)
    return inputs | _stores(rain, temperature, mean_rain_mm, day_before)


def _stores(
    rain_mm: Days, temperature_c: Days, mean_rain_mm: Days, day_before: Mapping[str, Days] | None
) -> dict[str, Days]:
    """A degree-day snowpack, and the ground's wetness over several spans, relative to normal.

    They spare the LSTM from learning to remember for years. A day without forcing leaves them
    as they were.
    """
    known = np.isfinite(rain_mm + temperature_c).T
    rain, temperature = (np.where(known, each.T, 0) for each in (rain_mm, temperature_c))
    snowfall = rain * snow_share(temperature)
    possible_melt = MELT_MM_PER_DEGREE_DAY * np.maximum(temperature, 0)
    rates = 1 / np.array(_WETNESS_MEMORIES_DAYS, np.float32)[:, None]

    snowpacks, liquid = np.empty_like(rain), rain - snowfall
    wetnesses = np.empty((len(rain), len(rates), rain.shape[1]), np.float32)
    snowpack, wetness = np.zeros_like(mean_rain_mm), np.ones_like(wetnesses[0])
    if day_before:
        snowpack = day_before["root_snowpack"] ** 2
        wetness = np.stack([day_before[f"wetness_{days}_days"] for days in _WETNESS_MEMORIES_DAYS])
    for day in range(len(rain)):
        snowpack += snowfall[day]
        melt = np.minimum(snowpack, possible_melt[day])
        snowpacks[day] = snowpack = np.minimum(snowpack - melt, _DEEPEST_SNOW_MM)
        liquid[day] += melt
        change = rates * known[day] * (liquid[day] / mean_rain_mm - wetness)
        wetnesses[day] = wetness = wetness + change
    return {
        "root_snowpack": np.sqrt(snowpacks).T,
        "rain_and_melt": liquid.T,
        **{
            f"wetness_{days}_days": wetnesses[:, i].T
            for i, days in enumerate(_WETNESS_MEMORIES_DAYS)
        },
    }


def simulable_days(forcing: xr.Dataset, names: Sequence[str]) -> NDArray[np.bool_]:
    """Days with all their forcing, and enough in the months before to warm the model up."""
    complete = np.all([np.isfinite(forcing[name].to_numpy()) for name in names], axis=0)
    so_far = np.pad(complete.cumsum(axis=1, dtype=np.int32), ((0, 0), (_RECENT_DAYS, 0)))
    recent_count = so_far[:, _RECENT_DAYS:] - so_far[:, :-_RECENT_DAYS]
    simulable: NDArray[np.bool_] = complete & (recent_count >= _RECENT_SHARE_NEEDED * _RECENT_DAYS)
    return simulable


def static_names(descriptors: pd.DataFrame, with_signatures: bool) -> list[str]:
    numbers = descriptors.select_dtypes("number").dropna(axis=1, how="all")
    left_out = _NOT_INPUTS + (() if with_signatures else SIGNATURES)
    return [name for name in numbers.columns if name not in left_out]


def static_inputs(descriptors: pd.DataFrame, names: Sequence[str]) -> NDArray[np.float64]:
    values = descriptors.reindex(columns=list(names)).astype(float)
    for name in _LOG_OFFSETS.keys() & set(names):
        values[name] = np.log(values[name] + _LOG_OFFSETS[name])
    return values.to_numpy()
