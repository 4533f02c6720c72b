"""Months out of days: flow from tables and gauges, and a basin's rain and snow."""

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.catchments.snow import MELT_MM_PER_DEGREE_DAY, snow_share
from hydro_assets.errors import HydroError, listed
from hydro_assets.outlook.record import days_in, month_numbers
from hydro_assets.sources.series_table import spacing_of

LEAST_SHARE_OF_MONTH = 0.89  # three days may be missing, even in February
# ERA5-Land, the slowest live source, is five days behind.
WEATHER_DELAY = pd.Timedelta(days=7)


def by_month(table: pd.DataFrame) -> pd.DataFrame:
    """Indexed by month number. Days or hours are averaged; a month with too few is missing.

    A month that the table has not reached the end of is missing too.
    """
    if spacing_of(table.index) == "month":
        months = table.groupby(month_numbers(table.index)).first()
        if (apart := months.index.to_series().diff().median()) > 1:
            raise HydroError(
                f"The rows of {listed(table.columns)} are {apart:g} months apart. "
                "An outlook needs a row for each month, day or hour."
            )
        return months
    # Days first, or a spell of frequent readings would outweigh and stand in for the rest.
    days = table.groupby(pd.DatetimeIndex(table.index).floor("D")).mean()
    if len(days) < 2:
        return days.iloc[:0].set_axis(np.zeros(0, np.int64))
    by_number = days.groupby(month_numbers(days.index))
    step, counts = days.index.to_series().diff().median(), by_number.count()
    steps_per_month = days_in(counts.index.to_numpy()) * (pd.Timedelta(days=1) / step)
    means = by_number.mean().where(counts.div(steps_per_month, axis=0) >= LEAST_SHARE_OF_MONTH)
    return means[means.index < month_numbers(days.index[-1] + step)]


def basin_weather(forcing: xr.Dataset) -> pd.DataFrame:
    """Rain in mm/day and the snowpack in mm, over the basins, as known when each month ends."""
    rain, temperature = (_days(forcing, name) for name in ("precipitation", "temperature_mean"))
    snow = _days(forcing, "snow_water_equivalent")
    if not (snow > 0).any(axis=None):
        snow = _degree_day_snowpack(rain, temperature)
    rain_mm, snow_mm = (each.mean(axis=1).shift(freq=WEATHER_DELAY) for each in (rain, snow))
    weather = by_month(rain_mm.to_frame("basin rain"))
    month_ends = snow_mm[pd.DatetimeIndex(snow_mm.index).is_month_end]
    weather["basin snow"] = month_ends.set_axis(month_numbers(month_ends.index))
    return weather


def _days(forcing: xr.Dataset, name: str) -> pd.DataFrame:
    if name not in forcing:
        return pd.DataFrame()
    return pd.DataFrame(forcing[name].transpose("time", "gauge_id").to_pandas(), dtype=float)


def _degree_day_snowpack(rain_mm: pd.DataFrame, temperature_c: pd.DataFrame) -> pd.DataFrame:
    """What has built up since the pack was last at its lowest, within a year."""
    gain: pd.DataFrame = rain_mm * snow_share(
        temperature_c
    ) - MELT_MM_PER_DEGREE_DAY * temperature_c.clip(lower=0)
    balance = gain.cumsum()
    return balance - balance.rolling("365D").min()
