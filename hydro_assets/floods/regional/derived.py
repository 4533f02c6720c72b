"""Descriptors that are worked out from those of GAGES-II, where a table has them."""

import numpy as np
import pandas as pd

from hydro_assets.catchments.koppen import koppen_classes
from hydro_assets.catchments.snow import ALL_RAIN_ABOVE_C, ALL_SNOW_BELOW_C
from hydro_assets.floods.regional.gauged import Floats
from hydro_assets.sources.text_table import column_key

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_RAIN_CM = [f"{month}_ppt7100_cm" for month in _MONTHS]
_TEMPERATURE_C = [f"{month}_tmp7100_degc" for month in _MONTHS]
# From a water balance of precipitation and temperature, and not from gauges.
_SURPLUS_MM = [f"wb5100_{month}_mm" for month in _MONTHS]


def _columns(catchments: pd.DataFrame, *headings: str) -> Floats:
    """NaN for a column that the table lacks."""
    ours = {column_key(name): name for name in catchments.columns}
    names = [ours.get(column_key(each), each) for each in headings]
    return catchments.reindex(columns=names).to_numpy(float)


def with_derived(catchments: pd.DataFrame) -> pd.DataFrame:
    """Floods come from the wettest month, whichever it is, and from a wet day's depth."""
    rain_cm, temperature_c = _columns(catchments, *_RAIN_CM), _columns(catchments, *_TEMPERATURE_C)
    yearly_cm, wet_days, most_wet_days, evaporation_mm, top_m, bottom_m = _columns(
        catchments,
        *("PPTAVG_BASIN", "WD_BASIN", "WDMAX_BASIN", "PET", "ELEV_MAX_M_BASIN", "ELEV_MIN_M_BASIN"),
    ).T
    as_rain = np.interp(temperature_c, [ALL_SNOW_BELOW_C, ALL_RAIN_ABOVE_C], [0, 1])
    storage = _columns(catchments, "WATERNLCD06", "WOODYWETNLCD06", "EMERGWETNLCD06")
    derived = {
        "wettest_month_cm": rain_cm.max(axis=1),
        "rainiest_month_cm": (rain_cm * as_rain).max(axis=1),
        "largest_monthly_surplus_mm": _columns(catchments, *_SURPLUS_MM).max(axis=1),
        "wet_day_cm": yearly_cm / wet_days.clip(1),
        "wet_season_day_cm": rain_cm.max(axis=1) / most_wet_days.clip(1),
        "evaporation_over_precipitation": evaporation_mm / (10 * yearly_cm).clip(1),
        "temperature_range_c": np.ptp(temperature_c, axis=1),
        "elevation_range_m": top_m - bottom_m,
        "lakes_and_wetlands_percent": storage.sum(axis=1),
    }
    table = pd.DataFrame(derived, catchments.index).dropna(axis=1, how="all")
    return pd.concat([catchments, table[table.columns.difference(catchments.columns)]], axis=1)


def koppen_of(catchments: pd.DataFrame) -> pd.Series[str]:
    """Of each catchment's mean climate, and empty without it."""
    rain_mm = 10 * _columns(catchments, *_RAIN_CM)
    classes = koppen_classes(rain_mm, _columns(catchments, *_TEMPERATURE_C))
    return pd.Series(classes, catchments.index, dtype="str")
