"""The days that forecasts are issued on, and the days after each."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hydro_assets.daily.forecasting.weather import (
    LEAD_DAYS,
)

_ENOUGH_ISSUES = 150
VALIDATION_STEP_DAYS = 13


def days_after(origins: pd.DatetimeIndex, count: int) -> pd.DatetimeIndex:
    """Flat, by origin and then day."""
    return pd.DatetimeIndex(
        (origins.to_numpy("M8[us]")[:, None] + np.arange(1, count + 1).astype("m8[D]")).ravel()
    )


def issue_days_in(days: pd.Index, longest_step_days: int) -> pd.DatetimeIndex:
    """Evenly spaced, closer in a short period, and with a week of the period after each."""
    step_days = np.clip(len(days) // _ENOUGH_ISSUES, 1, longest_step_days)
    return pd.DatetimeIndex(days[:-LEAD_DAYS:step_days])


def on_days(
    by_day: pd.DataFrame, origins: pd.DatetimeIndex, count: int = LEAD_DAYS
) -> NDArray[np.float32]:
    """By gauge, origin and day after it."""
    return (
        by_day.reindex(columns=days_after(origins, count))
        .to_numpy(np.float32)
        .reshape(len(by_day), -1, count)
    )
