"""Quantiles around a forecast, from the errors of forecasts that were held out.

A regression gives each error's likely size. The errors over their sizes then give the shape.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hydro_assets.leads.record import Values

LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
BAND = (LEVELS.index(0.05), LEVELS.index(0.95))
# Spans of likely size, as shares of the examples. In a calm the errors are tiny unless a storm
# comes, and that long tail would make a flood's band many times too wide.
_SIZE_SPANS = ((0, 0.4), (0.3, 0.7), (0.6, 0.9), (0.8, 1), (0.95, 1))


@dataclass(frozen=True)
class Spread:
    """For one lead. `signs` are measures of unrest, none negative. `season` is a year's waves.

    There is a shape for each of `log_sizes`.
    """

    floors: list[float]
    coefficients: list[float]
    log_sizes: list[float]
    shapes: list[list[float]]
    error_range: float

    @classmethod
    def fit(cls, signs: Values, season: Values, errors: Values) -> Self:
        floors = 0.1 * np.nan_to_num(signs).mean(axis=0) + 1e-9
        table, sizes = _table(signs, season, floors), np.abs(errors.astype(float))
        coefficients = np.linalg.lstsq(table, np.log(sizes + 0.02 * sizes.mean() + 1e-9))[0]
        likely = table @ coefficients
        spans = [
            (low <= likely) & (likely <= high) for low, high in np.quantile(likely, _SIZE_SPANS)
        ]
        return cls(
            floors.tolist(),
            coefficients.tolist(),
            [float(np.median(likely[span])) for span in spans],
            [_shape(errors[span] / np.exp(likely[span])).tolist() for span in spans],
            float(np.ptp(errors)),
        )

    def offsets(self, signs: Values, season: Values) -> NDArray[np.float64]:
        """By issue time and level. No band is wider than the range of all held-out errors."""
        likely = _table(signs, season, np.array(self.floors)) @ self.coefficients
        shape = np.array(
            [np.interp(likely, self.log_sizes, each) for each in np.transpose(self.shapes)]
        )
        largest = self.error_range / (shape[BAND[1]] - shape[BAND[0]] + 1e-9)
        return np.asarray(shape * np.minimum(np.exp(likely), largest)).T


def _shape(scaled_errors: NDArray[np.float64]) -> NDArray[np.float64]:
    shape = np.quantile(scaled_errors, LEVELS)
    # The 90% band holds the forecast itself, however skewed the errors are.
    shape[:2], shape[-2:] = shape[:2].clip(None, 0), shape[-2:].clip(0)
    return np.sort(shape)


def _table(signs: Values, season: Values, floors: NDArray[np.floating]) -> NDArray[np.float64]:
    logs = np.log(np.where(np.isnan(signs), 10 * floors, signs) + floors)
    return np.column_stack([logs, season, np.ones(len(signs))])


def chance_above(threshold: float, quantiles: Values) -> NDArray[np.float64]:
    """For each row of quantiles. Past the outermost, the tail falls off as it does before them."""
    log_odds = np.log(np.array(LEVELS) / (1 - np.array(LEVELS)))
    chances = []
    for row in quantiles.astype(float):
        low, high = max(row[1] - row[0], 1e-9), max(row[-1] - row[-2], 1e-9)
        beyond = min(0, threshold - row[0]) / low + max(0, threshold - row[-1]) / high
        odds = np.interp(threshold, row, log_odds) + beyond * (log_odds[-1] - log_odds[-2])
        chances.append(1 / (1 + np.exp(np.clip(odds, -20, 20))))
    return np.array(chances)
