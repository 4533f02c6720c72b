"""A degree-day snowpack and frost index, for sites whose inputs hold air temperature."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hydro_assets.catchments.snow import MELT_MM_PER_DEGREE_DAY
from hydro_assets.leads.cleaning import Profile

# Rain's unit is not known, so its mean is taken to be this.
_USUAL_RAIN_MM_PER_DAY = 1.8
_WATER_STEPS = {1: (6, 24, 72, 192), 24: (1, 2, 4, 8)}


def snow_and_frost(
    values: pd.DataFrame, profiles: list[Profile], step_hours: int
) -> Iterator[NDArray[np.floating]]:
    """What is stored, the water that has reached the ground, and how near a thaw is."""
    if not (air := [each.in_celsius(values[each.name]) for each in profiles if each.degrees]):
        return
    celsius, step_days = pd.concat(air, axis=1).mean(axis=1), step_hours / 24
    of_late = celsius.ewm(halflife=2 / step_days).mean()
    frost = np.sqrt(_stored(-celsius * step_days))
    yield np.asarray(frost * np.tanh((of_late + 2).clip(lower=0) / 5))
    if gauges := [values[each.name] / each.mean for each in profiles if each.kind == "rain"]:
        rain_mm = pd.concat(gauges, axis=1).mean(axis=1) * _USUAL_RAIN_MM_PER_DAY * step_days
        snow_mm = rain_mm.where(celsius < 0, 0).fillna(0)
        pack_mm = _stored(snow_mm - MELT_MM_PER_DEGREE_DAY * step_days * celsius.clip(lower=0))
        water_mm = rain_mm - pack_mm.diff()
        yield pack_mm.to_numpy()
        yield np.asarray(pack_mm * np.tanh((of_late + 5).clip(lower=0) / 5))
        for steps in _WATER_STEPS[step_hours]:
            yield water_mm.rolling(steps, min_periods=1).mean().to_numpy()


def _stored(gains: pd.Series[float]) -> pd.Series[float]:
    """The content of a store that starts empty and cannot go below empty."""
    total = gains.fillna(0).cumsum()
    return total - total.cummin().clip(upper=0)
