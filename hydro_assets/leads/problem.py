"""What a product asks of the learners: a table of features, and how outputs become values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hydro_assets.leads.features import Column
from hydro_assets.leads.record import Rows, Values, shifted


@dataclass(frozen=True)
class Problem:
    """Arrays are by issue time, then lead, then feature. `shared` serves every lead.

    A learner gives the change from `start`, in the value or, for a flow, in its square root. It
    cannot where `start` is NaN. `baselines` are values. The first is the one to beat.
    `unrest` and `season` hold signs of how far off a forecast may be.
    """

    times: pd.DatetimeIndex
    shared: Values
    by_lead: Values
    start: Values
    baselines: Mapping[str, Values]
    unrest: Values
    season: Values
    is_flow: bool

    def at(self, rows: Rows) -> Self:
        return replace(
            self,
            **{
                name: getattr(self, name)[rows]
                for name in ("times", "shared", "by_lead", "start", "unrest", "season")
            },
            baselines={name: values[rows] for name, values in self.baselines.items()},
        )

    @property
    def anchor(self) -> Values:
        """The value after no change."""
        return self.value_after(np.zeros_like(self.start))

    def table(self, lead: int) -> Values:
        """For the lead in that place."""
        return np.concatenate([self.shared, self.by_lead[:, lead]], axis=1)

    def change_to(self, values: Values) -> Values:
        return (np.sqrt(values.clip(0)) if self.is_flow else values) - self.start

    def value_after(self, change: Values) -> Values:
        moved = self.start + change
        return moved.clip(0) ** 2 if self.is_flow else moved


def table_of(columns: Iterable[Column]) -> Values:
    return np.stack([each.astype(np.float32) for each in columns], axis=-1)


def tables_of(columns_by_lead: Iterable[Iterable[Column]]) -> Values:
    return np.stack([table_of(columns) for columns in columns_by_lead], axis=1)


def ahead(values: Column, leads: Sequence[int]) -> Values:
    """By issue time and lead, what came."""
    return table_of(shifted(values, -lead) for lead in leads)
