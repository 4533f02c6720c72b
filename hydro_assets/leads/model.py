"""A site's whole model: what training showed of its series, and a forecaster for each mode."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from hydro_assets.errors import HydroError, listed
from hydro_assets.leads import checks, features
from hydro_assets.leads.cleaning import Profile
from hydro_assets.leads.effort import Effort
from hydro_assets.leads.forecaster import Forecaster, Prediction
from hydro_assets.leads.problem import Problem, ahead
from hydro_assets.leads.record import Record, Rows
from hydro_assets.learning.settings import Monitor
from hydro_assets.store.content import by_folder

# By the ending of their models' names.
Modes = Mapping[str, Callable[[Record, list[Profile], Sequence[int]], Problem]]
_FEWEST_EXAMPLES = 300
_LEAST_KNOWN_SHARE = 0.2


@dataclass(frozen=True)
class Design:
    """`leads` are in steps. With `is_issued`, it learned from issued forecasts."""

    profiles: list[Profile]
    leads: list[int]
    step_hours: int
    is_issued: bool
    notes: list[str]
    features_version: int = 0

    @classmethod
    def of(cls, record: Record, leads: Sequence[int]) -> Self:
        """Leaves out the inputs that there is too little of to learn from."""
        target, *inputs = (series for _, series in record.readings.items())
        if target.nunique() < 2:
            raise HydroError(
                f"{target.name} is missing or never changes in the training and validation periods. "
                "Move them, in hydro.toml."
            )
        used = [
            each
            for each in inputs
            if each.count() >= _LEAST_KNOWN_SHARE * target.count() and each.nunique() > 1
        ]
        profiles = [
            Profile.of_target(target, "level" if record.nwm_ahead is None else "flow"),
            *(Profile.of_input(each, target) for each in used),
        ]
        unused = [name for name in record.readings if name not in [each.name for each in profiles]]
        notes = [f"Not used, being constant or mostly missing in training: {listed(unused)}."]
        return cls(
            profiles,
            list(leads),
            record.step_hours,
            record.is_issued,
            notes[: len(unused)],
            features.VERSION,
        )


@dataclass(frozen=True)
class SiteModel:
    design: Design
    forecasters: dict[str, Forecaster]

    @classmethod
    def train(
        cls,
        record: Record,
        modes: Modes,
        leads: Sequence[int],
        effort: Effort,
        seed: int,
        monitor: Monitor,
    ) -> Self:
        """It learns from all of `record`, which must hold nothing of the test period."""
        design, forecasters = Design.of(record, leads), {}
        # A change that spans a spike or a datum jump is not the river's.
        faults = checks.faulty_steps(record.readings.iloc[:, 0]).to_numpy().cumsum(dtype=float)
        is_sound = ahead(faults, leads) == faults[:, None]
        outcomes = np.where(is_sound, ahead(record.observed, leads), np.nan)
        for (mode, make), share in zip(modes.items(), monitor.shares(len(modes)), strict=True):
            problem = make(record, design.profiles, leads)
            counts = np.isfinite(problem.change_to(outcomes)).sum(axis=0)
            if counts.min() < max(_FEWEST_EXAMPLES, 6 * max(leads)):
                raise HydroError(
                    f"The training and validation periods hold only {counts.min()} examples of the "
                    f"lead of {leads[int(counts.argmin())] * record.step_hours} h. Lengthen them, or take "
                    "that lead out of leads_hours in hydro.toml."
                )
            forecasters[mode] = Forecaster.train(problem, outcomes, leads, effort, seed, share)
        return cls(design, forecasters)

    def predict(self, record: Record, modes: Modes, rows: Rows) -> dict[str, Prediction]:
        """By mode, for the issue times in those places."""
        return {
            mode: self.forecasters[mode].predict(
                make(record, self.design.profiles, self.design.leads).at(rows)
            )
            for mode, make in modes.items()
        }

    def files(self) -> dict[str, bytes]:
        return {"design.json": TypeAdapter(Design).dump_json(self.design, indent=1)} | {
            f"selected{mode}/{name}": data
            for mode, each in self.forecasters.items()
            for name, data in each.files().items()
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        design = TypeAdapter(Design).validate_json(files["design.json"])
        if design.features_version != features.VERSION:
            raise HydroError(
                f"The model of {design.profiles[0].name} is from a version of hydro_assets with other "
                "features. Retrain it with `hydro run`, or use that version."
            )
        forecasters = {
            folder.removeprefix("selected"): Forecaster.from_files(own)
            for folder, own in by_folder(files).items()
        }
        return cls(design, forecasters)
