"""From an ensemble of flows to an expected flow and its quantiles, calibrated on validation.

Quantiles are fitted to the logarithm of flow. Its error is scaled by the ensemble's spread and by
the gauge's own error under the true weather, which grows with the age of its last reading.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hydro_assets.daily.forecasting.weather import LEAD_DAYS

Values = NDArray[np.floating]
# The normal for each day, and the last flow if it is from the issue day.
Baselines = tuple[Values, Values]
LEVELS = np.arange(1, 20) / 20
_FEWEST_ERRORS, _FEWEST_POOLED_ERRORS = 10, 100
_UNKNOWN_LOG_ERROR, _LEAST_LOG_ERROR = 0.5, 0.01
_LARGEST_PULL = 0.6
_DAYS_TO_FORGET = 15


def _mean(values: Values, axis: int | tuple[int, ...], fewest: int = 1) -> Values:
    """Over what is known, and without NumPy's warning where nothing is."""
    count = np.isfinite(values).sum(axis=axis)
    mean: Values = np.nansum(values, axis=axis) / np.where(count >= fewest, count, np.nan)
    return mean


@dataclass(frozen=True)
class Ensemble:
    """By gauge, origin and day. `offset_mm` keeps the logarithm of a dry day finite."""

    offset_mm: Values
    mean_mm: Values
    log_mean: Values
    log_spread: Values

    @classmethod
    def of(cls, members_mm: Values, mean_flow_mm: Values) -> Self:
        """`members_mm` is by gauge, origin, member and day."""
        offset_mm = (0.05 * mean_flow_mm + 0.001).astype(np.float32)[:, None, None]
        logs = np.log(members_mm + offset_mm[..., None])
        log_mean = _mean(logs, 2)
        return cls(
            offset_mm,
            _mean(members_mm, 2),
            log_mean,
            np.sqrt(_mean((logs - log_mean[:, :, None]) ** 2, 2)),
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        fields = ("mean_mm", "log_mean", "log_spread")
        return cls(
            parts[0].offset_mm,
            *(np.concatenate([getattr(each, name) for each in parts], axis=1) for name in fields),
        )

    def log(self, flow_mm: Values) -> Values:
        return np.log(flow_mm + self.offset_mm)

    def pulls_mm(self, normal_mm: Values, last_mm: Values) -> Values:
        """From the mean, which few years make noisy, to the typical member and to each baseline."""
        targets = np.broadcast_arrays(
            np.exp(self.log_mean) - self.offset_mm, normal_mm, last_mm[..., None]
        )
        pulls_mm: Values = np.nan_to_num(np.stack(targets, -1) - self.mean_mm[..., None])
        return pulls_mm


@dataclass(frozen=True)
class Spread:
    """`pulls` and `standard_errors` are by day after the last known weather. `log_errors` is by
    gauge and by the age of its last reading: 1 to 7 days, and then none."""

    pulls: list[list[float]]
    standard_errors: list[list[float]]
    log_errors: list[list[float]]

    @classmethod
    def fit(
        cls,
        forecast: Ensemble,
        hindcast: Ensemble,
        silent_mm: Values,
        baselines_mm: Baselines,
        observed_mm: Values,
        age_days: Values,
    ) -> Spread:
        """All are by gauge, origin and day. `silent_mm` had the true weather and no readings."""
        from scipy import optimize, special

        observed = forecast.log(observed_mm)
        is_fresh = age_days[..., :1] == 1
        by_age = _mean(
            np.where(is_fresh, observed - hindcast.log_mean, np.nan) ** 2, 1, _FEWEST_ERRORS
        )
        silent = _mean((observed - forecast.log(silent_mm)) ** 2, (1, 2), _FEWEST_ERRORS)
        variances = np.column_stack([by_age, silent])
        variances = np.where(
            np.isnan(variances),
            np.nan_to_num(_mean(variances, 0), nan=_UNKNOWN_LOG_ERROR**2),
            variances,
        )
        log_errors = (
            np.sqrt(np.maximum.accumulate(variances, axis=1))
            .clip(min=_LEAST_LOG_ERROR)
            .round(4)
            .tolist()
        )

        standard = (observed - forecast.log_mean) / cls([], [], log_errors)._scale(
            forecast, age_days
        )
        errors_mm, pulls_mm = observed_mm - forecast.mean_mm, forecast.pulls_mm(*baselines_mm)
        # Each gauge's gain counts as a share of its own error.
        sizes_mm = np.sqrt(_mean(errors_mm**2, 1))[:, None] + 1e-6
        pulls, standard_errors = [], []
        for day in range(LEAD_DAYS):
            known = np.isfinite(standard[..., day])
            if known.sum() < _FEWEST_POOLED_ERRORS:
                pulls.append([0.0] * pulls_mm.shape[-1])
                standard_errors.append(special.ndtri(LEVELS).tolist())
                continue
            terms = (pulls_mm / sizes_mm[..., None])[known, day]
            targets = (errors_mm / sizes_mm)[known, day]
            pulls.append(
                optimize.lsq_linear(terms, targets, (0, _LARGEST_PULL)).x.round(4).tolist()
            )
            standard_errors.append(np.quantile(standard[known, day], LEVELS).round(4).tolist())
        return cls(pulls, standard_errors, log_errors)

    def _scale(self, ensemble: Ensemble, age_days: Values) -> Values:
        errors, gauges = np.array(self.log_errors), np.arange(len(self.log_errors))[:, None, None]
        remembered = np.exp(-(age_days - LEAD_DAYS).clip(min=0) / _DAYS_TO_FORGET)
        recent = errors[gauges, age_days.clip(1, LEAD_DAYS).astype(int) - 1]
        scale: Values = np.hypot(
            ensemble.log_spread, remembered * recent + (1 - remembered) * errors[gauges, -1]
        )
        return scale

    def apply(
        self, ensemble: Ensemble, age_days: Values, baselines_mm: Baselines | None
    ) -> tuple[Values, Values]:
        """The expected flow, and its quantiles at `LEVELS`, which never cross and enclose it.

        Without baselines, the ensemble's mean is taken as it is.
        """
        days = np.arange(ensemble.mean_mm.shape[-1]).clip(max=LEAD_DAYS - 1)
        value_mm = ensemble.mean_mm
        if baselines_mm:
            value_mm = (
                value_mm + (ensemble.pulls_mm(*baselines_mm) * np.array(self.pulls)[days]).sum(-1)
            ).clip(min=0)
        scale, errors = self._scale(ensemble, age_days), np.array(self.standard_errors)[days]
        quantiles_mm = np.empty((*value_mm.shape, len(LEVELS)), np.float32)
        for gauge, log_mean in enumerate(ensemble.log_mean):  # one at a time, to save memory
            logs = log_mean[..., None] + scale[gauge, ..., None] * errors
            quantiles_mm[gauge] = (np.exp(logs) - ensemble.offset_mm[gauge]).clip(min=0)
        quantiles_mm[..., 0] = np.minimum(quantiles_mm[..., 0], value_mm)
        quantiles_mm[..., -1] = np.maximum(quantiles_mm[..., -1], value_mm)
        return value_mm.astype(np.float32), quantiles_mm
