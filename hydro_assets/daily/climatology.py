"""The baseline that knows only the date."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SMOOTHING_DAYS = 31


def climatology(training_runoff_mm: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    """Each gauge's mean flow within 15 days of the date. A season never observed gets the mean."""
    by_day = training_runoff_mm.T.groupby(pd.DatetimeIndex(training_runoff_mm.columns).day_of_year)

    def around_each_day(totals: pd.DataFrame) -> pd.DataFrame:
        year = totals.reindex(range(1, 367), fill_value=0)
        return pd.concat([year] * 3).rolling(_SMOOTHING_DAYS, center=True).sum().iloc[366:732]

    counts = around_each_day(by_day.count())
    normal = around_each_day(by_day.sum()) / counts.where(counts > 0)
    normal = normal.fillna(training_runoff_mm.mean(axis=1)).clip(lower=0)
    return normal.loc[days.day_of_year].T.set_axis(days, axis=1)


def climatology_quantiles(
    training_runoff_mm: pd.DataFrame, days: pd.DatetimeIndex, levels: NDArray[np.float64]
) -> NDArray[np.float32]:
    """By gauge, day and level, from the flows within 15 days of the date."""
    flows = training_runoff_mm.to_numpy(np.float32)
    seen = pd.DatetimeIndex(training_runoff_mm.columns).day_of_year.to_numpy()
    numbers, dates = pd.factorize(days.day_of_year)
    quantiles = np.full((len(flows), len(dates), len(levels)), np.nan, np.float32)
    for column, date in enumerate(dates):
        near = np.sort(flows[:, np.abs((seen - date + 183) % 366 - 183) <= _SMOOTHING_DAYS // 2])
        if near.size:  # sorting puts the gaps last
            ranks = np.isfinite(near).sum(axis=1, keepdims=True) * levels
            quantiles[:, column] = np.take_along_axis(near, ranks.astype(int), axis=1)
    return quantiles[:, numbers]
