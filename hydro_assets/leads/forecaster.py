"""The learners of every fold, the choice among them for each lead, and its quantiles."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import safetensors.torch
import torch
import xgboost
from pydantic import TypeAdapter

from hydro_assets.leads import folds, learners, selection
from hydro_assets.leads.effort import Effort
from hydro_assets.leads.network import LeadNetwork, LeadTraining
from hydro_assets.leads.problem import Problem, table_of
from hydro_assets.leads.record import Rows, Values
from hydro_assets.leads.selection import BLEND, LEARNERS
from hydro_assets.leads.spread import Spread
from hydro_assets.learning import hardware
from hydro_assets.learning.ensemble import member_seeds
from hydro_assets.learning.scaling import Scaler
from hydro_assets.learning.settings import Monitor
from hydro_assets.learning.training import run_side_by_side

SELECTED = "selected"


@dataclass(frozen=True)
class Fit:
    """One fold's learners."""

    ridge: Values
    trees: list[xgboost.Booster]
    networks: list[LeadNetwork]

    def changes(self, problem: Problem) -> Values:
        """By learner, issue time and lead."""
        ridge = learners.ridge_change(self.ridge, problem)
        network = np.mean([each.change(problem) for each in self.networks], axis=0)
        return np.stack([ridge, learners.trees_change(self.trees, ridge, problem), network])


@dataclass(frozen=True)
class Choice:
    """For one lead. `rmse` is each candidate's, over forecasts that were held out."""

    model: str
    blend_weights: list[float]
    spread: Spread
    rmse: dict[str, float]


@dataclass(frozen=True)
class _Settled:
    """`block_edges` are in hours since 1970."""

    shared: Scaler
    by_lead: Scaler
    block_edges: list[int]
    choices: list[Choice]


@dataclass(frozen=True)
class Prediction:
    """By issue time and lead. The quantiles are those of `selected`, by `spread.LEVELS`."""

    values: dict[str, Values]
    quantiles: Values


@dataclass(frozen=True)
class Forecaster:
    settled: _Settled
    fits: list[Fit]

    @classmethod
    def train(
        cls,
        problem: Problem,
        outcomes: Values,
        leads: Sequence[int],
        effort: Effort,
        seed: int,
        monitor: Monitor,
    ) -> Self:
        """`outcomes` are what came, by issue time and lead."""
        change = problem.change_to(outcomes)
        usable = np.flatnonzero(np.isfinite(change).any(axis=1))
        hours = _hours(problem.times)
        starts = folds.block_starts(usable, effort.fold_count, int(hours[1] - hours[0]))
        shared, by_lead = (Scaler.fit(each[usable]) for each in (problem.shared, problem.by_lead))
        edges = [*hours[starts].tolist(), int(hours[usable[-1]]) + 1]
        settled = _Settled(shared, by_lead, edges, [])
        fold_of = _folds(settled, problem, effort.fold_count)

        whole = learners.Lesson(_scaled(settled, problem), change, folds.stress(problem))
        chance = folds.chances(change, whole.weights, effort.most_examples)
        lessons = [
            folds.lesson_without(fold_of == fold, whole, chance, max(leads), seed + fold)
            for fold in range(effort.fold_count)
        ]
        unsettled = cls(settled, _fit(lessons, effort, seed, monitor))
        problem = problem.at(usable)
        choices = _choose(problem, unsettled._learned(problem), outcomes[usable], fold_of[usable])
        return replace(unsettled, settled=replace(settled, choices=choices))

    def _learned(self, problem: Problem) -> Values:
        """A time that a fold held out is forecast by that fold alone, and any other by them all."""
        scaled, fold_of = (
            _scaled(self.settled, problem),
            _folds(self.settled, problem, len(self.fits)),
        )
        rows_of = [
            np.flatnonzero((fold_of == fold) | (fold_of < 0)) for fold in range(len(self.fits))
        ]

        def changes_of(fit: Fit, rows: Rows, _: threading.Event) -> Values | float:
            return fit.changes(scaled.at(rows)) if len(rows) else 0.0

        parts = hardware.side_by_side(
            [partial(changes_of, *each) for each in zip(self.fits, rows_of, strict=True)]
        )
        total = np.zeros((len(LEARNERS), *problem.start.shape), np.float32)
        for rows, part in zip(rows_of, parts, strict=True):
            total[:, rows] += part
        total[:, fold_of < 0] /= len(self.fits)
        return problem.value_after(total)

    def predict(self, problem: Problem) -> Prediction:
        learned, choices = self._learned(problem), self.settled.choices
        weights = np.array([each.blend_weights for each in choices], np.float32)
        blend = problem.anchor + np.einsum("mtl,lm->tl", learned - problem.anchor, weights)
        values = _candidates(problem, learned, blend)
        selected = table_of(values[each.model][:, lead] for lead, each in enumerate(choices))
        selected = np.where(np.isnan(problem.start), np.nan, selected)
        change, signs = problem.change_to(selected), _signs(problem, learned, selected)
        offsets = [
            each.spread.offsets(signs[:, lead], problem.season) for lead, each in enumerate(choices)
        ]
        quantiles = problem.value_after(
            change + np.transpose(offsets, (2, 1, 0)).astype(np.float32)
        )
        return Prediction(values | {SELECTED: selected}, quantiles.transpose(1, 2, 0))

    def files(self) -> dict[str, bytes]:
        weights, files = {}, {"settled.json": TypeAdapter(_Settled).dump_json(self.settled)}
        for fold, fit in enumerate(self.fits):
            weights[f"{fold}/ridge"] = torch.from_numpy(fit.ridge)
            for member, network in enumerate(fit.networks):
                weights |= {
                    f"{fold}/{member}/{name}": each.clone()
                    for name, each in network.state_dict().items()
                }
            files |= {
                f"trees-{fold}-{lead}.ubj": bytes(each.save_raw())
                for lead, each in enumerate(fit.trees)
            }
        return files | {"weights.safetensors": safetensors.torch.save(weights)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        settled = TypeAdapter(_Settled).validate_json(files["settled.json"])
        weights, leads = (
            safetensors.torch.load(files["weights.safetensors"]),
            range(len(settled.choices)),
        )
        fits = []
        for fold in range(sum(name.endswith("/ridge") for name in weights)):
            members: dict[str, dict[str, torch.Tensor]] = {}
            for key in sorted(
                key for key in weights if key.startswith(f"{fold}/") and key.count("/") == 2
            ):
                members.setdefault(key.split("/")[1], {})[key.split("/")[2]] = weights[key]
            trees = [
                xgboost.Booster(
                    {"nthread": 1}, model_file=bytearray(files[f"trees-{fold}-{lead}.ubj"])
                )
                for lead in leads
            ]
            fits.append(
                Fit(
                    weights[f"{fold}/ridge"].numpy(),
                    trees,
                    list(map(LeadNetwork.with_weights, members.values())),
                )
            )
        return cls(settled, fits)


def _hours(times: pd.DatetimeIndex) -> Rows:
    return times.to_numpy("M8[h]").astype(np.intp)


def _folds(settled: _Settled, problem: Problem, fold_count: int) -> Rows:
    """The fold that held each time out, or -1."""
    blocks = np.searchsorted(settled.block_edges, _hours(problem.times), "right") - 1
    return np.where(
        (blocks >= 0) & (blocks < len(settled.block_edges) - 1), blocks % fold_count, -1
    )


def _scaled(settled: _Settled, problem: Problem) -> Problem:
    return replace(
        problem,
        shared=settled.shared.apply(problem.shared),
        by_lead=settled.by_lead.apply(problem.by_lead),
    )


def _fit(lessons: list[learners.Lesson], effort: Effort, seed: int, monitor: Monitor) -> list[Fit]:
    seeds, (first, second) = (
        iter(member_seeds(seed, len(lessons) * effort.network_count)),
        monitor.shares(2),
    )
    trainings = [
        [
            LeadTraining(lesson, effort.network_steps, next(seeds))
            for _ in range(effort.network_count)
        ]
        for lesson in lessons
    ]
    run_side_by_side([each for members in trainings for each in members], first)

    def fit(fold: int, share: Monitor) -> Fit:
        ridge = learners.fit_ridge(lessons[fold])
        trees = learners.fit_trees(
            lessons[fold], ridge, effort.tree_rounds, seed + fold, share.progress
        )
        return Fit(ridge, trees, [each.network for each in trainings[fold]])

    return hardware.share_cores([partial(fit, fold) for fold in range(len(lessons))], 1, second)


def _candidates(problem: Problem, learned: Values, blend: Values) -> dict[str, Values]:
    blend = blend.clip(0) if problem.is_flow else blend
    return {**problem.baselines, **dict(zip(LEARNERS, learned, strict=True)), BLEND: blend}


def _signs(problem: Problem, learned: Values, selected: Values) -> Values:
    """By issue time, lead and sign: unrest, the change foreseen, and how far the learners differ."""
    own = np.stack(
        [np.abs(problem.change_to(selected)), problem.change_to(learned).std(axis=0)], -1
    )
    unrest = np.broadcast_to(problem.unrest[:, None], (*selected.shape, problem.unrest.shape[1]))
    return np.concatenate([unrest, own], axis=-1)


def _choose(problem: Problem, learned: Values, outcomes: Values, fold_of: Rows) -> list[Choice]:
    is_known = np.isfinite(outcomes + learned.sum(axis=0) + sum(problem.baselines.values())).T
    departures, wanted = (learned - problem.anchor).T, (outcomes - problem.anchor).T
    blend = np.full_like(outcomes, np.nan)
    for lead, known in enumerate(is_known):
        blend[known, lead] = selection.held_out_blend(
            departures[lead, known], wanted[lead, known], fold_of[known]
        )
    values, choices = _candidates(problem, learned, problem.anchor + blend), []
    for lead, known in enumerate(is_known):
        errors = {name: each[known, lead] - outcomes[known, lead] for name, each in values.items()}
        model = selection.choose(errors, fold_of[known])
        misses = problem.change_to(outcomes) - problem.change_to(values[model])
        signs = _signs(problem, learned, values[model])[known, lead]
        choices.append(
            Choice(
                model,
                selection.blend_weights(departures[lead, known], wanted[lead, known]).tolist(),
                Spread.fit(signs, problem.season[known], misses[known, lead]),
                {
                    name: float(np.sqrt(np.mean(each.astype(float) ** 2)))
                    for name, each in errors.items()
                },
            )
        )
    return choices
