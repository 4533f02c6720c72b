"""Ensembles of the weather to come: earlier years' same dates, and a weather model's members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from hydro_assets.errors import counted
from hydro_assets.quality.variables import base_variable

# By variable: gauge, origin, member and day after the origin.
Weather = dict[str, NDArray[np.float32]]
LEAD_DAYS = 7
MEMBER_COUNT = 20
# With too few years for the members, nearby weeks fill in.
_SHIFTS_DAYS = (0, -7, 7, -14, 14)
# These go on from their last value, and change as they did in the other year.
_STORED_WATER = ("snow_water_equivalent", "soil_water")
_FEWEST_OVERLAP_DAYS = 20
# No bias counts as this much rain, so that a dry month moves the ratio little.
_PRIOR_RAIN_MM = 30.0


@dataclass(frozen=True)
class History:
    """Forcing by gauge and unbroken day."""

    values: dict[str, NDArray[np.float32]]
    days: pd.DatetimeIndex

    @classmethod
    def of(cls, forcing: xr.Dataset, names: Sequence[str], gauge_ids: pd.Index) -> History:
        days = pd.date_range(forcing.indexes["time"][0], forcing.indexes["time"][-1], unit="us")
        own = (
            forcing[list(names)]
            .reindex(gauge_id=gauge_ids.to_numpy(object))
            .reindex(time=days.to_numpy())
        )
        return cls(
            {name: own[name].transpose("gauge_id", "time").to_numpy() for name in names}, days
        )

    def that_came(self, origins: pd.DatetimeIndex, day_count: int) -> Weather:
        starts = self.days.get_indexer(origins)[:, None]
        return self._after(starts, starts, day_count)

    def of_earlier_years(
        self, origins: pd.DatetimeIndex, day_count: int, member_count: int = MEMBER_COUNT
    ) -> Weather:
        """The latest years first. An origin with no earlier year gets NaN."""
        own = self.days.get_indexer(origins)[:, None]
        earlier = [origins - pd.DateOffset(years=back) for back in range(1, MEMBER_COUNT + 1)]
        same_dates = np.column_stack([(each - self.days[0]).days for each in earlier])
        candidates = np.hstack([same_dates + shift for shift in _SHIFTS_DAYS])
        starts = [
            np.resize(row[row >= 0] if row.max() >= 0 else len(self.days), member_count)
            for row in candidates
        ]
        return self._after(own, np.array(starts), day_count)

    def _after(self, own: NDArray[np.intp], starts: NDArray[np.intp], day_count: int) -> Weather:
        times, weather = starts[..., None] + np.arange(day_count + 1), {}
        for name, values in self.values.items():
            found = np.where(
                times < len(self.days), values.take(times, axis=1, mode="clip"), np.nan
            )
            if base_variable(name) in _STORED_WATER:
                found = np.maximum(found - found[..., :1] + values[:, own][..., None], 0)
            weather[name] = found[..., 1:]
        return weather


@dataclass(frozen=True)
class Outlook:
    """A weather model's `precipitation` and `temperature_mean`.

    `members` is its latest run, by gauge, member and day. `first_days` is the mean of each earlier
    run's first day, by gauge and day.
    """

    members: xr.Dataset
    first_days: xr.Dataset

    @property
    def run_time(self) -> pd.Timestamp:
        return pd.Timestamp(str(self.members.attrs["init_time"]))

    def over(
        self,
        earlier_years: Weather,
        forcing: xr.Dataset,
        gauge_ids: pd.Index,
        days: pd.DatetimeIndex,
    ) -> Weather:
        """One origin's weather, with the model's rain and temperature on the days that it has."""
        rain_ratio, warming_c = (each[:, None, None] for each in self._bias(forcing, gauge_ids))
        on_days = {"gauge_id": gauge_ids.to_numpy(object), "time": days.to_numpy()}
        ahead = (
            self.members.reindex(on_days)
            .fillna(self.first_days.reindex(on_days))
            .transpose("gauge_id", "member", "time")
        )
        rain_mm = (ahead["precipitation"].to_numpy() * rain_ratio)[:, None]
        temperature_c = (ahead["temperature_mean"].to_numpy() + warming_c)[:, None]
        change_c = temperature_c - earlier_years["temperature_mean"]
        weather = dict(earlier_years)
        for name, values in earlier_years.items():
            if base_variable(name) == "precipitation":
                weather[name] = np.where(np.isnan(rain_mm), values, rain_mm).astype(np.float32)
            elif base_variable(name).startswith(("temperature", "dew_point")):
                weather[name] = (values + np.nan_to_num(change_c)).astype(np.float32)
        return weather

    def _overlap(self, forcing: xr.Dataset, gauge_ids: pd.Index) -> tuple[xr.Dataset, xr.Dataset]:
        theirs = self.first_days.reindex(gauge_id=gauge_ids.to_numpy(object))
        ours = forcing[list(theirs.data_vars)].reindex_like(theirs)
        return ours.where(theirs.notnull()), theirs.where(ours.notnull())

    def _bias(
        self, forcing: xr.Dataset, gauge_ids: pd.Index
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        ours, theirs = self._overlap(forcing, gauge_ids)
        is_known = ours["precipitation"].count("time") >= _FEWEST_OVERLAP_DAYS
        our_mm, their_mm = (
            each["precipitation"].sum("time") + _PRIOR_RAIN_MM for each in (ours, theirs)
        )
        rain_ratio = (our_mm / their_mm).clip(0.5, 2).where(is_known, 1)
        warming_c = (ours - theirs)["temperature_mean"].mean("time").where(is_known, 0)
        return rain_ratio.to_numpy(), warming_c.to_numpy()

    def description(self, forcing: xr.Dataset, gauge_ids: pd.Index, days: pd.DatetimeIndex) -> str:
        overlap_days = int(
            self._overlap(forcing, gauge_ids)[0]["precipitation"].count("time").max()
        )
        adjusted = (
            "adjusted for bias on"
            if overlap_days >= _FEWEST_OVERLAP_DAYS
            else "not adjusted for bias, with only"
        )
        known = [
            each["precipitation"].dropna("time", how="all").indexes["time"]
            for each in (self.members, self.first_days)
        ]
        lacking = days.difference(known[0].union(known[1]))
        return (
            f"Weather ahead is {counted(self.members.sizes['member'], 'member')} of the run of "
            f"{self.members.attrs['init_time']} UTC, {adjusted} {counted(overlap_days, 'day')} of overlap."
            + (
                f" Earlier years stand in on {counted(len(lacking), 'day')}."
                if len(lacking)
                else ""
            )
        )
