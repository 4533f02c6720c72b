"""Making readings fit to be inputs, from nothing later than each one's own time."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

import pandas as pd

from hydro_assets.leads.record import is_rain

LONGEST_FILLED_GAP_HOURS = 7
# A change is abrupt if it is this many times those beside it.
ABRUPTNESS = 10
_AIR_NAME = re.compile(
    r"(?i)^(?!.*(water|soil|dew|sea|skin)).*(temp|(?<![a-z])(t2m|2t|t(air|mean|avg|max|min))(?![a-z]))"
)
_SCALES = {"C": (0, 1), "F": (32, 1.8), "K": (273.15, 1)}


@dataclass(frozen=True)
class Profile:
    """What training showed of a series. A `level` is any that is neither rain nor flow.

    An air temperature has `degrees`: C, F or K. A level that `follows_target` moves with it, and
    about as far, so it is a stage on the same river in the same unit. A target that
    `shows_seasons` has gone through each time of year at least twice.
    """

    name: str
    kind: Literal["level", "flow", "rain"]
    largest_step: float
    mean: float = 1
    degrees: str | None = None
    follows_target: bool = False
    shows_seasons: bool = False

    def in_celsius(self, values: pd.Series[float]) -> pd.Series[float]:
        freezing, per_celsius = _SCALES[self.degrees or "C"]
        return (values - freezing) / per_celsius

    @classmethod
    def of_target(cls, readings: pd.Series[float], kind: Literal["level", "flow"]) -> Self:
        times = pd.DatetimeIndex(readings.dropna().index)
        years_by_month = pd.Series(times.year).groupby(times.month).nunique()
        return replace(cls.of(readings, kind), shows_seasons=bool((years_by_month > 1).sum() == 12))

    @classmethod
    def of_input(cls, readings: pd.Series[float], target: pd.Series[float]) -> Self:
        own = cls.of(readings)
        is_alike = not own.degrees and 1 / 3 < readings.std() / target.std() < 3
        return replace(
            own,
            follows_target=bool(own.kind == "level" and is_alike and readings.corr(target) > 0.5),
        )

    @classmethod
    def of(cls, readings: pd.Series[float], kind: Literal["level", "flow"] | None = None) -> Self:
        known = readings.dropna()
        low, usual, high = known.quantile([0.001, 0.5, 0.999])
        guess: Literal["level", "flow", "rain"] = "level"
        degrees = None
        if kind is None and _AIR_NAME.search(str(readings.name)):
            degrees = "K" if usual > 200 else "F" if high > 55 else "C"
        elif known.min() >= 0 and (is_rain(str(readings.name)) or (known == 0).mean() > 0.7):
            guess = "rain"
        elif known.min() >= 0 and high > 8 * usual:
            guess = "flow"
        steps = readings.diff().abs().dropna()
        # The very largest may be the faults that this is to catch.
        rare = steps.nlargest(5 + len(steps) // 5000).min() if len(steps) else 0
        largest_step = float(max(0.25 * (high - low), 1.5 * rare))
        return cls(str(readings.name), kind or guess, largest_step, float(known.mean()), degrees)


def filled(readings: pd.DataFrame, step_hours: int) -> pd.DataFrame:
    steps = LONGEST_FILLED_GAP_HOURS // step_hours
    return readings.ffill(limit=steps) if steps else readings


def without_jumps(values: pd.Series[float], largest_step: float) -> pd.Series[float]:
    """Holds back a huge step that comes out of a calm, until the next reading shows what it was.

    If the series goes on moving, it was a flood or a spike, and is let through. If it is calm
    again, the datum has changed, and the step stays out of all that follows.
    """
    steps = values.diff()
    is_held = (steps.abs() > largest_step) & (steps.abs() > ABRUPTNESS * steps.shift().abs())
    held = steps.where(is_held, 0)
    released = held.shift().where(ABRUPTNESS * steps.abs() > held.shift().abs(), 0)
    return values - (held - released).cumsum()


def cleaned(readings: pd.DataFrame, profiles: list[Profile], step_hours: int) -> pd.DataFrame:
    """Flow comes back as its square root. Only a level has a datum to jump, and rain is not filled."""
    values, columns = filled(readings, step_hours), {}
    for each in profiles:
        if each.kind == "level":
            columns[each.name] = without_jumps(values[each.name], each.largest_step)
        else:
            own = (readings if each.kind == "rain" else values)[each.name]
            columns[each.name] = own.clip(lower=0) ** (0.5 if each.kind == "flow" else 1)
    return pd.DataFrame(columns, readings.index)
