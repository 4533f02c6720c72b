"""Correction as a problem for the learners, in square roots of flow, with the gauge and without."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from hydro_assets.leads import features
from hydro_assets.leads.cleaning import Profile, cleaned, filled
from hydro_assets.leads.features import Column
from hydro_assets.leads.problem import Problem, table_of, tables_of
from hydro_assets.leads.record import Record, Values, shifted

_STEPS_BEFORE_VALID = {1: (0, 1, 2, 4, 7, 12, 24, 48), 24: (0, 1, 2, 4)}
_MEMORY_DAYS = (0.5, 3, 10, 60)
_GAIN_DAYS = (0.1, 1, 10)
_NWM = Profile("nwm", "flow", np.inf)


def gauged_problem(record: Record, profiles: list[Profile], leads: Sequence[int]) -> Problem:
    step_hours, target, nwm = record.step_hours, profiles[0].name, _Nwm(record, profiles[0])
    values = cleaned(record.readings, profiles, step_hours)
    root, flow = values[target].to_numpy(), filled(record.readings, step_hours)[target].to_numpy()
    error = pd.Series(root - nwm.now)
    gains = [nwm.gain(values[target], days) for days in _GAIN_DAYS]
    shared = [
        *features.history(values, profiles, step_hours, target),
        *nwm.history(),
        *(features.recent_mean(error, days, step_hours) for days in _MEMORY_DAYS),
        *gains,
        *(_growth(root, steps) for steps in (1, 3, 12)),
        *features.calendar(record.times, step_hours, profiles[0]),
    ]

    def own(lead: int) -> Iterator[Column]:
        yield from nwm.path(lead)
        change = nwm.at(lead) - nwm.now
        yield from (
            gain * part for gain in gains for part in (change.clip(0), change.clip(None, 0))
        )
        yield from (error.to_numpy() * wave for wave in nwm.seasons[:2])
        yield root - shifted(nwm.at(lead), lead)  # this lead's latest error
        yield from features.same_hours_before(root, lead, step_hours)

    raw = nwm.raw(leads)
    # A forecast's error is that of its own lead. A retrospective run has only one.
    last_error = table_of(flow - shifted(raw[:, n], lead) for n, lead in enumerate(leads))
    last_error = np.where(
        np.isnan(last_error), np.nan_to_num(flow - nwm.now**2)[:, None], last_error
    )
    return Problem(
        record.times,
        shared=table_of(shared),
        by_lead=tables_of(map(own, leads)),
        start=table_of([root] * len(leads)) + 0 * raw,
        baselines={
            "persistence": table_of([flow.clip(0)] * len(leads)),
            "nwm": raw,
            "nwm_last_error": (raw + last_error + 0 * flow[:, None]).clip(0).astype(np.float32),
        },
        unrest=table_of([*features.unrest(values[target], step_hours), root, *nwm.unrest()]),
        season=table_of(nwm.seasons[:2]),
        is_flow=True,
    )


def silent_problem(record: Record, profiles: list[Profile], leads: Sequence[int]) -> Problem:
    """The gauge has no part in it."""
    step_hours, nwm = record.step_hours, _Nwm(record, profiles[0])
    values, raw = cleaned(record.readings, profiles[1:], step_hours), nwm.raw(leads)
    shared = [*features.history(values, profiles[1:], step_hours), *nwm.history()]
    return Problem(
        record.times,
        shared=table_of([*shared, *features.calendar(record.times, step_hours, profiles[0])]),
        by_lead=tables_of(map(nwm.path, leads)),
        start=0 * raw,
        baselines={"nwm": raw},
        unrest=table_of(nwm.unrest()),
        season=table_of(nwm.seasons[:2]),
        is_flow=True,
    )


NO_GAUGE = "_no_gauge"
MODES = {"": gauged_problem, NO_GAUGE: silent_problem}


def _growth(root: Column, steps: int) -> Column:
    return np.asarray((root - shifted(root, steps)) / (root + shifted(root, steps) + 1e-6))


class _Nwm:
    """The model's flow as square roots. Nothing for a lead reaches past its valid time."""

    def __init__(self, record: Record, target: Profile) -> None:
        assert record.nwm_ahead is not None
        self._step_hours, self._flows = record.step_hours, record.nwm_ahead.clip(0)
        self._roots = np.sqrt(self._flows)
        self.now = filled(pd.DataFrame(self._roots[:, 0]), self._step_hours)[0].to_numpy()
        sine, cosine = features.season(record.times, target)
        self.seasons = [sine, cosine, sine * cosine, sine**2 - cosine**2]
        self._low = (
            pd.Series(self.now).rolling(14 * 24 // self._step_hours, min_periods=1).min().to_numpy()
        )

    def gain(self, root: pd.Series[float], days: float) -> Column:
        """The river's share of its own and the model's flow, of late."""
        own, model = (
            features.recent_mean(each, days, self._step_hours)
            for each in (root, pd.Series(self.now))
        )
        return own / (own + model + 1e-6)

    def raw(self, leads: Sequence[int]) -> Values:
        return self._flows[:, leads]

    def at(self, steps_ahead: int) -> Column:
        return self._roots[:, steps_ahead] if steps_ahead > 0 else shifted(self.now, -steps_ahead)

    def history(self) -> Iterator[Column]:
        now = pd.Series(self.now, name=_NWM.name)
        yield from features.history(now.to_frame(), [_NWM], self._step_hours)
        yield from (features.recent_mean(now, days, self._step_hours) for days in _MEMORY_DAYS[2:])
        yield self._low

    def path(self, lead: int) -> Iterator[Column]:
        backs, end = _STEPS_BEFORE_VALID[self._step_hours], self.at(lead)
        yield from (end, end - self.now, (end - self.now) / (end + self.now + 1e-6))
        yield from (self.at(lead - near) - self.at(lead - far) for near, far in pairwise(backs))
        # Whether a storm falls as rain or snow, and how much runs off, goes with season and wetness.
        yield from ((end - self._low) * each for each in (*self.seasons, self._low, end))
        span = self._roots[:, : lead + 1]
        yield from (each.reduce(span, axis=1) - end for each in (np.fmax, np.fmin))
        yield span.mean(axis=1) - end
        yield np.diff(span, axis=1).clip(0).sum(axis=1)

    def unrest(self) -> Iterator[Column]:
        return features.unrest(pd.Series(self.now), self._step_hours)
