"""A subgroup's forecasting model, with all that it needs besides recent flow and weather."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import TypeAdapter

from hydro_assets.daily.basins import Basins
from hydro_assets.daily.climatology import climatology, climatology_quantiles
from hydro_assets.daily.forecasting.days import (
    VALIDATION_STEP_DAYS,
    days_after,
    issue_days_in,
    on_days,
)
from hydro_assets.daily.forecasting.rollout import roll_out
from hydro_assets.daily.forecasting.spread import LEVELS, Ensemble, Spread, Values
from hydro_assets.daily.forecasting.weather import (
    LEAD_DAYS,
    MEMBER_COUNT,
    History,
    Outlook,
    Weather,
)
from hydro_assets.daily.model import DailyModel
from hydro_assets.evaluation.metrics import score
from hydro_assets.learning.feedback import FORGOTTEN_AGE
from hydro_assets.store import content


@dataclass(frozen=True)
class Forecasts:
    """By gauge, issue day and lead. Quantiles also run over `LEVELS`."""

    gauge_ids: pd.Index
    issue_days: pd.DatetimeIndex
    value_mm: Values
    quantiles_mm: Values
    persistence_mm: Values
    normal_mm: Values
    normal_quantiles_mm: Values
    reading_age_days: Values

    @property
    def valid_days(self) -> pd.DatetimeIndex:
        return days_after(self.issue_days, LEAD_DAYS)


def _last_readings(
    observed_mm: pd.DataFrame, issue_days: pd.DatetimeIndex
) -> tuple[Values, Values]:
    """By gauge and issue day: the last flow within a month, and its age in days, or infinity."""
    days = pd.date_range(
        issue_days[0] - pd.Timedelta(days=FORGOTTEN_AGE), issue_days[-1], unit="us"
    )
    flows = observed_mm.reindex(columns=days).to_numpy(np.float32)
    numbers, wanted = np.arange(len(days)), days.get_indexer(issue_days)
    latest = np.maximum.accumulate(np.where(np.isnan(flows), 0, numbers), axis=1)[:, wanted]
    age_days = np.where(wanted - latest < FORGOTTEN_AGE, wanted - latest, np.inf)
    last_mm = np.where(np.isfinite(age_days), np.take_along_axis(flows, latest, axis=1), np.nan)
    return last_mm, age_days


@dataclass(frozen=True)
class Forecaster:
    """`training_runoff_mm` gives the normal for each date."""

    model: DailyModel
    descriptors: pd.DataFrame
    training_runoff_mm: pd.DataFrame
    spread: Spread

    @classmethod
    def calibrate(
        cls, model: DailyModel, basins: Basins, forcing: xr.Dataset, validation_mm: pd.DataFrame
    ) -> tuple[Forecaster, float]:
        """Also gives `validation_nse`. `forcing` has the validation period and the years before it."""
        bare = cls(
            model, basins.descriptors, basins.runoff_mm.astype(np.float32), Spread([], [], [])
        )
        observed_mm = validation_mm.loc[basins.descriptors.index]
        days = pd.DatetimeIndex(validation_mm.columns)
        origins, forecast, hindcast = bare._trials(forcing, observed_mm)
        last_mm, age_days = _last_readings(observed_mm, origins)
        spread = Spread.fit(
            forecast,
            hindcast,
            on_days(model.simulate(forcing, basins.descriptors, days), origins),
            (bare._normal_mm(origins, LEAD_DAYS), np.where(age_days == 0, last_mm, np.nan)),
            on_days(observed_mm, origins),
            age_days[..., None] + np.arange(1, LEAD_DAYS + 1),
        )
        return replace(bare, spread=spread), _mean_nse(forecast, on_days(observed_mm, origins))

    def validation_nse(self, forcing: xr.Dataset, validation_mm: pd.DataFrame) -> float:
        """The median over gauges, averaged over leads. It has no part that was fitted on validation."""
        observed_mm = validation_mm.reindex(self.descriptors.index)
        origins, forecast, _ = self._trials(forcing, observed_mm)
        return _mean_nse(forecast, on_days(observed_mm, origins))

    def _history(self, forcing: xr.Dataset) -> History:
        return History.of(forcing, self.model.about.inputs.forcing_names, self.descriptors.index)

    def _summary(self, members_mm: Values) -> Ensemble:
        return Ensemble.of(members_mm, self.descriptors["flow_mean_mm_per_day"].to_numpy())

    def _normal_mm(self, origins: pd.DatetimeIndex, day_count: int) -> Values:
        days = days_after(origins, day_count).unique()
        return on_days(climatology(self.training_runoff_mm, days), origins, day_count)

    def _trials(
        self, forcing: xr.Dataset, observed_mm: pd.DataFrame
    ) -> tuple[pd.DatetimeIndex, Ensemble, Ensemble]:
        """Forecasts, and hindcasts by each network under the weather that came."""
        origins = issue_days_in(observed_mm.columns, VALIDATION_STEP_DAYS)
        history = self._history(forcing)

        def both(some: pd.DatetimeIndex) -> Weather:
            earlier = history.of_earlier_years(some, LEAD_DAYS)
            came = history.that_came(some, LEAD_DAYS)
            return {
                name: np.concatenate(
                    [earlier[name], *[came[name]] * len(self.model.networks)], axis=2
                )
                for name in came
            }

        forecasts, hindcasts = [], []
        for members_mm in roll_out(
            self.model, self.descriptors, forcing, observed_mm, origins, both
        ):
            forecasts.append(self._summary(members_mm[:, :, :MEMBER_COUNT]))
            hindcasts.append(self._summary(members_mm[:, :, MEMBER_COUNT:]))
        return origins, Ensemble.joined(forecasts), Ensemble.joined(hindcasts)

    def forecast(
        self,
        forcing: xr.Dataset,
        observed_mm: pd.DataFrame,
        issue_days: pd.DatetimeIndex,
        bridge_days: int = 0,
        outlook: Outlook | None = None,
    ) -> Forecasts:
        """Each uses flow up to its issue day, and forcing up to `bridge_days` before that.

        An `outlook` is for one issue day.
        """
        gauge_ids = self.descriptors.index
        history = self._history(forcing)
        day_count = bridge_days + LEAD_DAYS
        origins = issue_days - pd.Timedelta(days=bridge_days)
        observed_mm = observed_mm.reindex(gauge_ids)

        def run(weather: Weather | None = None) -> Ensemble:
            parts = roll_out(
                self.model,
                self.descriptors,
                forcing,
                observed_mm,
                origins,
                lambda some: weather or history.of_earlier_years(some, day_count),
                bridge_days,
            )
            return Ensemble.joined([self._summary(each) for each in parts])

        ensemble, normal_mm = run(), self._normal_mm(origins, day_count)
        if outlook:
            member_count = outlook.members.sizes["member"]
            earlier = history.of_earlier_years(
                origins, day_count, member_count if member_count > 1 else MEMBER_COUNT
            )
            known = forcing.sel(time=slice(None, origins[0]))
            modelled = run(outlook.over(earlier, known, gauge_ids, days_after(origins, day_count)))
            # One run has no spread of its own.
            ensemble = (
                modelled if member_count > 1 else replace(modelled, log_spread=ensemble.log_spread)
            )

        last_mm, age_days = _last_readings(observed_mm, issue_days)
        ages = age_days[..., None] + np.arange(1 - bridge_days, LEAD_DAYS + 1)
        baselines_mm = normal_mm, np.where(age_days == 0, last_mm, np.nan)
        value_mm, quantiles_mm = self.spread.apply(
            ensemble, ages, None if outlook else baselines_mm
        )
        normal_quantiles_mm = climatology_quantiles(
            self.training_runoff_mm, days_after(issue_days, LEAD_DAYS), LEVELS
        )
        return Forecasts(
            gauge_ids,
            issue_days,
            value_mm[:, :, bridge_days:],
            quantiles_mm[:, :, bridge_days:],
            np.repeat(last_mm[..., None], LEAD_DAYS, axis=-1),
            normal_mm[:, :, bridge_days:],
            normal_quantiles_mm.reshape(len(gauge_ids), -1, LEAD_DAYS, len(LEVELS)),
            age_days,
        )

    def to_parts(self) -> list[tuple[str, content.Part]]:
        by_day = self.training_runoff_mm
        gauges, days = np.nonzero(by_day.notna().to_numpy())
        flows = {
            "gauge_id": by_day.index[gauges],
            "time": by_day.columns[days],
            "flow_mm": by_day.to_numpy()[gauges, days],
        }
        return [
            *self.model.to_files().items(),
            ("spread.json", TypeAdapter(Spread).dump_json(self.spread)),
            ("descriptors", self.descriptors.reset_index()),
            ("training_flow", pd.DataFrame(flows)),
        ]

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        descriptors = (
            content.decode_table(files["descriptors.parquet"]).to_pandas().set_index("gauge_id")
        )
        flows = content.decode_table(files["training_flow.parquet"]).to_pandas()
        return cls(
            DailyModel.from_files(files),
            descriptors,
            flows.pivot(index="gauge_id", columns="time", values="flow_mm").reindex(
                descriptors.index
            ),
            TypeAdapter(Spread).validate_json(files["spread.json"]),
        )


def _mean_nse(forecast: Ensemble, observed_mm: Values) -> float:
    by_lead = (
        score(
            pd.DataFrame(observed_mm[..., day]), pd.DataFrame(forecast.mean_mm[..., day]), ["nse"]
        )["nse"].median()
        for day in range(LEAD_DAYS)
    )
    return round(float(pd.Series(by_lead, dtype=float).mean()), 4)
