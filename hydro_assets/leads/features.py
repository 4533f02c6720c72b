"""What the past of each series says at an issue time. Spans are in steps, by the step's length."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hydro_assets.leads.cleaning import Profile
from hydro_assets.leads.record import HOUR, shifted
from hydro_assets.leads.snow import snow_and_frost

Column = NDArray[np.floating]
# Raise it with any change to a product's features: stored models cannot read the new ones.
VERSION = 2
_TARGET_LAGS = {1: (0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48, 96), 24: (0, 1, 2, 3, 4, 5, 7, 10, 14)}
_INPUT_LAGS = {1: (0, 1, 2, 4, 8, 14, 24, 48), 24: (0, 1, 2, 3, 5, 7, 14)}
_RAIN_LAGS = {1: (0, 1, 3, 6, 12, 24, 48, 96), 24: (0, 1, 2, 4, 8)}
_RISE_LAGS = {1: (0, 1, 4, 12, 36), 24: (0, 1, 2, 4)}
_MEMORY_DAYS = {1: (3, 30), 24: (10, 60)}
_YEAR_HOURS = 8765.82
# The sun's day and half day, the moon's half day, and the beat of spring and neap tides.
_SUB_DAILY_HOURS = (24, 12, 12.4206012, 354.367)


def history(
    values: pd.DataFrame, profiles: list[Profile], step_hours: int, target: str | None = None
) -> Iterator[Column]:
    for each in profiles:
        series = values[each.name]
        now, means = (
            series.to_numpy(),
            [recent_mean(series, days, step_hours) for days in _MEMORY_DAYS[step_hours]],
        )
        if each.kind == "rain":
            for near, far in pairwise(_RAIN_LAGS[step_hours]):
                yield shifted(series.rolling(far - near, min_periods=1).mean().to_numpy(), near)
            yield from means
            continue
        lags = (_TARGET_LAGS if each.name == target else _INPUT_LAGS)[step_hours]
        yield from (shifted(now, near) - shifted(now, far) for near, far in pairwise(lags))
        yield from (now - mean for mean in means)
        yield now
        if not each.degrees:  # a rise and a fall travel and decay differently
            for near, far in pairwise(_RISE_LAGS[step_hours]):
                yield (shifted(now, near) - shifted(now, far)).clip(0)
    yield from snow_and_frost(values, profiles, step_hours)


def heads(values: pd.DataFrame, profiles: list[Profile], step_hours: int) -> Iterator[Column]:
    """How far other gauges stand above the target. Behind a weir, that slope tells the flow."""
    for each in profiles:
        if each.follows_target:
            head = values[each.name] - values[profiles[0].name]
            yield head.to_numpy()
            yield head.to_numpy() - recent_mean(head, 10, step_hours)
            yield head.diff(max(1, 6 // step_hours)).to_numpy()


def recent_mean(series: pd.Series[float], days: float, step_hours: int) -> Column:
    return series.ewm(halflife=days * 24 / step_hours).mean().to_numpy()


def _waves(times: pd.DatetimeIndex, period_hours: float) -> list[Column]:
    hours = np.asarray((times - pd.Timestamp(0)) / HOUR)
    return [wave(2 * np.pi * hours / period_hours) for wave in (np.sin, np.cos)]


def season(times: pd.DatetimeIndex, target: Profile) -> list[Column]:
    """Zero for a short record, whose storms and droughts would pass for the time of year."""
    return [target.shows_seasons * each for each in _waves(times, _YEAR_HOURS)]


def calendar(times: pd.DatetimeIndex, step_hours: int, target: Profile) -> Iterator[Column]:
    yield from season(times, target)
    for period_hours in _SUB_DAILY_HOURS if step_hours == 1 else ():
        yield from _waves(times, period_hours)


def same_hours_before(values: Column, lead: int, step_hours: int) -> Iterator[Column]:
    """The change over this lead's own hours a day, a tide and a week ago, for rivers with a cycle."""
    for cycle in (24, 25, 168) if step_hours == 1 else (7,):
        back = cycle * -(-lead // cycle)
        yield shifted(values, back - lead) - shifted(values, back)


def unrest(series: pd.Series[float], step_hours: int) -> Iterator[Column]:
    """How much it has moved of late, and how far it stands above its low of the last months."""
    moves = series.diff().abs()
    yield from (moves.ewm(halflife=steps).mean().to_numpy() for steps in (2, 12, 72))
    # A gauge's own noise and rounding change over the years, and rule the shortest leads.
    jitter = series.diff().diff().abs()
    yield from (jitter.ewm(halflife=steps).mean().to_numpy() for steps in (6, 72))
    yield (moves > 0).where(moves.notna()).astype(float).ewm(halflife=24).mean().to_numpy()
    yield (series - series.rolling(90 * 24 // step_hours, min_periods=1).min()).to_numpy()
