"""What an asset sees while it is made: its settings, and only the inputs that it declared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.catchments.runoff import runoff_mm_per_day
from hydro_assets.defs.step import Inputs, Partition
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import HydroError
from hydro_assets.learning.settings import Monitor
from hydro_assets.periods import Period
from hydro_assets.project.project import Project
from hydro_assets.project.settings import Region
from hydro_assets.quality.variables import constant_column
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Store

Progress = Callable[[float], None]
_MOST_DECODED_BYTES = 200e6


@dataclass(frozen=True)
class Listener:
    """Hears the fraction of a partition that is done, and sentences for the user."""

    progress: Progress = lambda _: None
    say: Callable[[str], object] = lambda _: None


@dataclass(frozen=True)
class Build:
    """`inputs` holds each upstream asset's partitions, less the empty ones."""

    project: Project
    store: Store
    partition: Partition
    inputs: Inputs
    listener: Listener
    checkpoint_folder: Path
    shared: dict[str, Any]
    decoded_forcing: dict[str, xr.Dataset]

    @property
    def region(self) -> Region:
        return self.project.settings.regions[self.partition.region]

    @property
    def place(self) -> Any:
        """The region's settings, whichever its product."""
        return self.project.settings.places[self.partition.region]

    @property
    def water_year(self) -> Period:
        return Period.of_water_years(int(self.partition.key), int(self.partition.key))

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.project, self.partition.region)

    @property
    def training_monitor(self) -> Monitor:
        return Monitor(self.listener.progress, self.checkpoint_folder)

    def once_for_region[Value](self, read: Callable[[Build], Value]) -> Value:
        """Shares a costly read among the region's partitions of this asset."""
        if read.__qualname__ not in self.shared:
            self.shared[read.__qualname__] = read(self)
        value: Value = self.shared[read.__qualname__]
        return value

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with `region` as its first column."""
        region = constant_column(self.partition.region, table.index).rename("region")
        return pd.concat([region, table], axis=1).reset_index(drop=True)

    def table(self, asset: str, columns: list[str] | None = None, part: str = "") -> pd.DataFrame:
        return self.store.table(self.inputs[asset], columns, part)

    def lineage(self) -> list[Manifest]:
        """The region's manifests behind the inputs, oldest first, and the newest of each partition."""
        found = self.store.lineage(each for group in self.inputs.values() for each in group)
        places = ("", self.partition.region)
        return list({m.label: m for m in found if m.partition.split("/")[0] in places}.values())

    def by_gauge(self, asset: str) -> pd.DataFrame:
        return self.table(asset).drop(columns="region").set_index("gauge_id")

    def forcing(self, period: Period) -> xr.Dataset:
        years = [self._forcing_year(each) for each in self._years("reanalysis_forcing", period)]
        return xr.concat(years, "time", join="outer", data_vars="all").sel(time=period.times)

    def runoff_mm(self, catchments: pd.DataFrame, period: Period) -> pd.DataFrame:
        """Observed flow in mm/day, for the catchments (rows) on the period's days (columns)."""
        days = days_of(period)
        runoff = np.full((len(catchments), len(days)), np.nan)
        # A year at a time: as rows, the whole record takes many times the memory.
        for year in map(water_year_of, self._years("raw_gauges", period)):
            whole_year = Period.of_water_years(year, year)
            in_year = days.isin(days_of(whole_year))
            runoff[:, in_year] = runoff_mm_per_day(
                self.observations(whole_year), catchments["area_km2"], days[in_year]
            )
        return pd.DataFrame(runoff, index=catchments.index, columns=days)

    def observations(self, period: Period, *more_columns: str) -> pd.DataFrame:
        """Of the water years that the period touches."""
        columns = ["gauge_id", "time", "value", "unit", *more_columns]
        return self.store.table(self._years("raw_gauges", period), columns)

    def _forcing_year(self, manifest: Manifest) -> xr.Dataset:
        """Most assets of a run read the same years."""
        year = self.decoded_forcing.get(manifest.version) or self.store.dataset(manifest)
        if len(self.decoded_forcing) * year.nbytes < _MOST_DECODED_BYTES:
            self.decoded_forcing[manifest.version] = year
        return year

    def _years(self, asset: str, period: Period) -> list[Manifest]:
        years = [each for each in self.inputs[asset] if water_year_of(each) in period.water_years]
        if not years:
            raise HydroError(
                f"Region {self.partition.region} has no {asset} in {period}. "
                "Move the period inside the record, in hydro.toml."
            )
        return years


def water_year_of(manifest: Manifest) -> int:
    return int(manifest.partition.rpartition("/")[2])


def days_of(period: Period) -> pd.DatetimeIndex:
    return pd.date_range(period.first, period.last, unit="us")
