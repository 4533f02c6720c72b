"""A forecaster's predictions and scores over a period, beside persistence and climatology."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.daily.candidates import CLIMATOLOGY, SELECTED
from hydro_assets.daily.forecasting.days import VALIDATION_STEP_DAYS, issue_days_in, on_days
from hydro_assets.daily.forecasting.forecaster import Forecaster
from hydro_assets.daily.forecasting.spread import LEVELS, Values
from hydro_assets.daily.forecasting.weather import LEAD_DAYS
from hydro_assets.evaluation.probabilistic import band_coverage, crps
from hydro_assets.evaluation.tables import Issued, issued_metric_rows, issued_rows

PERSISTENCE, NO_GAUGE = "persistence", "selected_no_gauge"
_LEADS = np.arange(1, LEAD_DAYS + 1).astype("m8[D]")


def backtest(
    forecaster: Forecaster,
    forcing: xr.Dataset,
    observed_mm: pd.DataFrame,
    trusted_mm: pd.DataFrame,
    labels: Mapping[str, str],
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """A name, its rows of `predictions` and its rows of `metrics`, for each model and kind.

    `trusted_mm` is what the model may be given of the period's `observed_mm`.
    """
    gauge_ids, days = forecaster.descriptors.index, pd.DatetimeIndex(observed_mm.columns)
    observed_mm, trusted_mm = observed_mm.reindex(gauge_ids), trusted_mm.reindex(gauge_ids)

    def tables(
        kind: str, issue_days: pd.DatetimeIndex, models: Mapping[str, tuple[Values, Values | None]]
    ) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
        is_paired = np.all([np.isfinite(value) for value, _ in models.values()], axis=0)
        truth = np.where(is_paired, on_days(observed_mm, issue_days, is_paired.shape[-1]), np.nan)
        for model, (value, quantiles) in models.items():
            issued, scores = Issued(gauge_ids, issue_days, _LEADS, value), {}
            if quantiles is not None:
                issued = Issued(
                    gauge_ids, issue_days, _LEADS, value, quantiles[..., 0], quantiles[..., -1]
                )
                by_gauge = zip(truth, quantiles, strict=True)  # one at a time, to save memory
                scores = {
                    "crps": np.stack([crps(*each, LEVELS) for each in by_gauge]),
                    "coverage_90": band_coverage(truth, quantiles[..., 0], quantiles[..., -1]),
                }
            own = {**labels, "model": model, "kind": kind}
            yield (
                f"{model}-{kind}",
                issued_rows(issued, "mm/day", own),
                issued_metric_rows(truth, issued, scores, own),
            )

    step_days = LEAD_DAYS if labels["period"] == "test" else VALIDATION_STEP_DAYS
    forecasts = forecaster.forecast(forcing, trusted_mm, issue_days_in(days, step_days))
    yield from tables(
        "forecast",
        forecasts.issue_days,
        {
            SELECTED: (forecasts.value_mm, forecasts.quantiles_mm),
            PERSISTENCE: (forecasts.persistence_mm, None),
            CLIMATOLOGY: (forecasts.normal_mm, forecasts.normal_quantiles_mm),
        },
    )
    flows = {
        SELECTED: forecaster.model.simulate(forcing, forecaster.descriptors, days, trusted_mm),
        NO_GAUGE: forecaster.model.simulate(forcing, forecaster.descriptors, days),
        PERSISTENCE: trusted_mm.shift(axis=1),
    }
    yield from tables(
        "hindcast",
        days[:-1],
        {name: (on_days(flow, days[:-1], 1), None) for name, flow in flows.items()},
    )
