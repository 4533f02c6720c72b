"""Flow at a gauge as a depth of water over its catchment."""

from typing import Any

import numpy as np
import pandas as pd

from hydro_assets.units import M3_PER_FT3

_MM_PER_DAY_ON_ONE_KM2 = {"m3/s": 86.4, **dict.fromkeys(("ft3/s", "cfs"), 86.4 * M3_PER_FT3)}


def flow_in(unit: str, flow_mm: Any, area_km2: Any) -> Any:
    """From mm/day, for numbers or arrays."""
    return flow_mm if unit == "mm/day" else flow_mm * area_km2 / _MM_PER_DAY_ON_ONE_KM2[unit]


def runoff_mm_per_day(
    observations: pd.DataFrame, area_km2: pd.Series[float], days: pd.DatetimeIndex
) -> pd.DataFrame:
    """A row for each gauge of `area_km2` and a column for each day, NaN where unobserved."""
    gauges, units = (observations[name].astype("category").cat for name in ("gauge_id", "unit"))
    rows = area_km2.index.get_indexer(gauges.categories)[gauges.codes]
    columns = days.get_indexer(pd.DatetimeIndex(observations["time"]))
    depth = observations["value"].to_numpy(dtype=float, copy=True)
    for code, unit in enumerate(units.categories):
        if unit != "mm/day":
            in_unit = units.codes.to_numpy() == code
            depth[in_unit] *= _MM_PER_DAY_ON_ONE_KM2[unit] / area_km2.to_numpy()[rows[in_unit]]

    runoff = np.full((len(area_km2), len(days)), np.nan)
    wanted = (rows >= 0) & (columns >= 0)
    runoff[rows[wanted], columns[wanted]] = depth[wanted]
    return pd.DataFrame(runoff, index=area_km2.index, columns=days)
