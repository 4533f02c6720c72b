"""The models whose forecasts are combined. Each gives anomalies by issue month and lead.

Fitting also gives out-of-fold forecasts: each block of years from a fit that never saw it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from hydro_assets.outlook.arrays import Flags, Floats, Integers
from hydro_assets.outlook.predictors import Known, Normals
from hydro_assets.outlook.record import LEADS
from hydro_assets.outlook.stepwise import stepwise

FOLDS = 6
# Next month's prior variances, as they fade with lead.
_FADE = LEADS**-0.7
_MONTHS_APART = np.abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6)
# A predictor's effect is partly the same all year, mostly like its neighbours', partly its own.
_SHARED_SLOPE = 0.3 + 0.6 * np.exp(-_MONTHS_APART / 2) + 0.1 * (_MONTHS_APART == 0)
_SHARED_CURVE = 0.2 * np.exp(-_MONTHS_APART / 1.5)
_RIDGE_SLOPE = 4 * np.eye(12)
_RIDGE_PREDICTORS = 3
_FREE = 100.0  # the prior variance of a month's intercept
_SCREEN_SIGNIFICANCE = 0.05


def year_blocks(months: Integers, count: int = FOLDS) -> Integers:
    """Numbers blocks of whole consecutive years."""
    years = np.unique((months - months.min()) // 12, return_inverse=True)[1]
    blocks: Integers = years * count // (years.max() + 1)
    return blocks


@dataclass(frozen=True)
class Process:
    """A Gaussian process on some tables' predictors, with effects that vary through the year.

    With no `tables`, it is the baseline: for each calendar month alone, a ridge regression on the
    last two months' flow and the last year's.

    Each calendar month has an intercept in the fit and none in the forecast. The conditional
    processor supplies it, and cross-validation would otherwise count its error twice.
    """

    tables: tuple[str, ...]
    issues: Integers
    predictors: Floats
    coefficients: Floats
    means: Floats

    @classmethod
    def fit(
        cls,
        tables: tuple[str, ...],
        known: Known,
        anomalies: Floats,
        noise: Floats,
        folds: Integers,
    ) -> tuple[Self, Floats]:
        """`noise` is the variance of each anomaly's unpredictable part."""
        coefficients = np.zeros(anomalies.shape)
        process = cls(tables, known.issues, _columns(tables, known), coefficients, np.zeros(0))
        months = known.issues % 12
        membership = np.eye(12)[months]
        averages = (membership / membership.sum(axis=0)).T
        covariance, intercepts = process._covariance(known), _FREE * membership @ membership.T
        out_of_fold = np.full(anomalies.shape, np.nan)
        for lead, target in enumerate(anomalies.T):
            rows = np.flatnonzero(np.isfinite(target))
            prior = (_FADE[lead] * covariance + intercepts)[np.ix_(rows, rows)]
            precision = linalg.inv(prior + np.diag(noise[rows, lead]), assume_a="pos")
            solved = precision @ target[rows]
            coefficients[rows, lead] = _FADE[lead] * solved
            for fold in np.unique(folds[rows]):
                # The solution without a block follows from the inverse with it.
                block = np.flatnonzero(folds[rows] == fold)
                errors = np.linalg.solve(precision[np.ix_(block, block)], solved[block])
                without = np.zeros(len(target))
                without[rows] = _FADE[lead] * (solved - errors @ precision[block])
                effects = covariance @ without
                centred = effects - (averages @ effects)[months]
                out_of_fold[rows[block], lead] = centred[rows[block]]
        return replace(process, means=averages @ covariance @ coefficients), out_of_fold

    def predict(self, known: Known) -> Floats:
        return np.asarray(
            self._covariance(known) @ self.coefficients - self.means[known.issues % 12]
        )

    def _covariance(self, known: Known) -> Floats:
        """With the fitted issues."""
        new, fitted = _columns(self.tables, known), self.predictors
        months = np.ix_(known.issues % 12, self.issues % 12)
        products: Floats = new @ fitted.T
        if not self.tables:
            return products * _RIDGE_SLOPE[months]
        sizes = np.sum(fitted**2, axis=1)
        distances = np.sum(new**2, axis=1)[:, None] + sizes - 2 * products
        curves = np.exp(-distances / (3 * sizes.mean() + 1e-9)) * _SHARED_CURVE[months]
        covariance: Floats = products * _SHARED_SLOPE[months] + curves
        return covariance


def _columns(tables: tuple[str, ...], known: Known) -> Floats:
    if not tables:
        return known.weighted["flow"][:, :_RIDGE_PREDICTORS]
    return np.hstack([known.weighted[table] for table in tables])


def error_variances(errors: Floats, issues: Integers) -> Floats:
    """Shaped like `errors`: their variance at that lead and time of year, kept off zero."""
    variances: Floats = Normals.fit(errors, issues).spreads[issues % 12] ** 2
    return variances.clip(min=0.05)


@dataclass(frozen=True)
class Effect:
    """Slopes on columns of `Known.lagged`, at one lead, for issues in some calendar months."""

    lead: int
    issue_months: list[int]
    columns: list[int]
    slopes: list[float]


@dataclass(frozen=True)
class Screen:
    """The few lagged indices that explain another model's errors beyond doubt, if any do.

    They are sought over the whole year, then over each three months, at a significance that is
    divided by the number of candidates.
    """

    effects: list[Effect]

    @classmethod
    def fit(cls, known: Known, errors: Floats, rows: Flags) -> Self:
        lagged, months = np.nan_to_num(known.lagged), known.issues % 12
        significance = _SCREEN_SIGNIFICANCE / lagged.shape[1]
        effects = []

        def seek(lead: int, target: Floats, among: Flags, issue_months: list[int]) -> None:
            if among.sum() < 20:
                return
            candidates, sought = lagged[among], target[among]
            columns = stepwise(candidates, sought, significance, independent_share(sought))
            if columns:
                slopes = np.linalg.lstsq(candidates[:, columns], sought)[0]
                effects.append(Effect(lead, issue_months, columns, slopes.tolist()))

        for lead, target in zip(LEADS.tolist(), errors.T, strict=True):
            usable = rows & np.isfinite(target)
            seek(lead, target, usable, list(range(12)))
            remainder = target - cls(effects).predict(known)[:, lead - 1]
            for month in range(12):
                seek(lead, remainder, usable & (_MONTHS_APART[month, months] <= 1), [month])
        return cls(effects)

    def predict(self, known: Known) -> Floats:
        anomalies = np.zeros((len(known.issues), len(LEADS)))
        for effect in self.effects:
            rows = np.isin(known.issues % 12, effect.issue_months)
            values = np.nan_to_num(known.lagged[:, effect.columns][rows])
            anomalies[rows, effect.lead - 1] += values @ effect.slopes
        return anomalies

    def is_served(self, known: Known) -> Flags:
        """Issues by leads: whether every index that is wanted is there."""
        served = np.ones((len(known.issues), len(LEADS)), bool)
        for effect in self.effects:
            lacking = np.isnan(known.lagged[:, effect.columns]).any(axis=1)
            served[lacking & np.isin(known.issues % 12, effect.issue_months), effect.lead - 1] = 0
        return served


def independent_share(errors: Floats) -> float:
    """The effective size of a serially correlated sample, as a share of its length."""
    persistence = max(0.0, float(errors[1:] @ errors[:-1] / (errors @ errors + 1e-9)))
    return (1 - persistence) / (1 + persistence)
