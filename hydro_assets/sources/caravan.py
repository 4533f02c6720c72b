"""Caravan (Kratzert and others 2023), as CSV or NetCDF."""

import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.errors import HydroError
from hydro_assets.sources.basin_folder import (
    BasinFolder,
    daily_series,
    files_by_gauge,
    find_files,
    for_gauges,
    not_negative,
    without_fill_values,
)
from hydro_assets.sources.gauge_ids import rows_by_gauge
from hydro_assets.sources.table_files import read_table

# Each variable's Caravan names, the best first: ERA5-Land's own evaporation is far too high.
_FORCING = {
    "precipitation": ["total_precipitation_sum"],
    "temperature_mean": ["temperature_2m_mean"],
    "temperature_max": ["temperature_2m_max"],
    "temperature_min": ["temperature_2m_min"],
    "potential_evaporation": [
        "potential_evaporation_sum_FAO_PENMAN_MONTEITH",
        "potential_evaporation_sum_ERA5_LAND",
        "potential_evaporation_sum",
    ],
    "shortwave_net": ["surface_net_solar_radiation_mean"],
    "dew_point_max": ["dewpoint_temperature_2m_max"],
    "surface_pressure": ["surface_pressure_mean"],
    "snow_water_equivalent": ["snow_depth_water_equivalent_mean"],
    "soil_water": ["volumetric_soil_water_layer_1_mean"],
}
_REQUIRED = ("total_precipitation_sum", "temperature_2m_mean", "streamflow")
_NETCDF_LOCK = threading.Lock()  # the NetCDF library is not thread-safe
_ROUNDING_NOISE_MM = 0.05
_OTHER = {"gauge_lat": "latitude_deg", "gauge_lon": "longitude_deg", "area": "area_km2"}
# HydroATLAS's runoff and discharge, and Caravan's climate indices, cover possible test years.
_HYDROATLAS = {
    "ele_mt_sav": ("elevation_m", 1.0),
    "for_pc_sse": ("forest_fraction", 0.01),
    "crp_pc_sse": ("cropland_fraction", 0.01),
    "urb_pc_sse": ("urban_fraction", 0.01),
    "kar_pc_sse": ("karst_fraction", 0.01),
    "gla_pc_sse": ("glacier_fraction", 0.01),
    "slp_dg_sav": ("slope_deg", 0.1),
    "snd_pc_sav": ("sand_percent", 1.0),
    "slt_pc_sav": ("silt_percent", 1.0),
    "cly_pc_sav": ("clay_percent", 1.0),
    "soc_th_sav": ("soil_carbon_t_per_ha", 1.0),
    "gwt_cm_sav": ("water_table_depth_m", 0.01),
}


class Caravan(BasinFolder):
    format_name = "Caravan"
    flow_unit = "mm/day"

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        files: dict[str, Path] = {}
        # Where a gauge comes in both forms, the CSV is read: it is the one that people edit.
        for pattern in ("netcdf/*/*.nc", "csv/*/*.csv"):
            paths = find_files(root / "timeseries", pattern)
            files |= files_by_gauge(paths, [path.stem for path in paths])
        self.flow_files = self.forcing_files = files

    @classmethod
    def find(cls, root: Path) -> Caravan | None:
        return (
            cls(root)
            if any((root / "timeseries" / f).is_dir() for f in ("csv", "netcdf"))
            else None
        )

    def read_flow(self, gauge_id: str) -> pd.DataFrame:
        flow = self._read(gauge_id, {"value": ["streamflow"]})
        return flow.assign(value=not_negative(flow["value"].to_numpy()))

    def read_forcing(self, gauge_id: str) -> pd.DataFrame:
        forcing = self._read(gauge_id, _FORCING)
        # ERA5-Land's packed sums come out a hair below zero on dry days.
        rain_mm = forcing["precipitation"]
        forcing["precipitation"] = rain_mm.clip(lower=0).where(rain_mm > -_ROUNDING_NOISE_MM)
        if "surface_pressure" in forcing:
            forcing["surface_pressure"] *= 1000  # published in kPa
        return forcing

    def _read(self, gauge_id: str, wanted: dict[str, list[str]]) -> pd.DataFrame:
        path = self.flow_files[gauge_id]
        if path.suffix == ".nc":
            return _read_netcdf(path, wanted)
        table = read_table(path, "date")
        columns = _choose(path, wanted, table.__contains__)
        values = {ours: without_fill_values(table.numbers(name)) for ours, name in columns.items()}
        return daily_series(table, table.dates("date"), values)

    def _attribute_files(self, kind: str, gauge_ids: Collection[str]) -> list[Path]:
        sets = sorted({self.flow_files[gauge_id].parent.name for gauge_id in gauge_ids})
        return [self.root / "attributes" / name / f"attributes_{kind}_{name}.csv" for name in sets]

    def attribute_files(self, gauge_ids: Sequence[str]) -> list[Path]:
        paths = (
            p for kind in ("other", "hydroatlas") for p in self._attribute_files(kind, gauge_ids)
        )
        return [path for path in paths if path.exists()]

    def read_attributes(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        others, atlases = [], []
        for path in filter(Path.exists, self._attribute_files("other", gauge_ids)):
            table = read_table(path, "gauge_id")
            values = pd.DataFrame({ours: table.numbers(name) for name, ours in _OTHER.items()})
            values["name"] = table.text("gauge_name")
            others.append(rows_by_gauge(table, "gauge_id", values))
        for path in filter(Path.exists, self._attribute_files("hydroatlas", gauge_ids)):
            table = read_table(path, "gauge_id")
            values = pd.DataFrame(
                {ours: table.numbers(name) * scale for name, (ours, scale) in _HYDROATLAS.items()}
            )
            atlases.append(rows_by_gauge(table, "gauge_id", values))
        tables = [pd.concat(group) for group in (others, atlases) if group]
        return for_gauges(pd.concat(tables, axis=1) if tables else pd.DataFrame(), gauge_ids)


def _choose(
    path: Path, wanted: dict[str, list[str]], is_present: Callable[[str], bool]
) -> dict[str, str]:
    chosen = {}
    for ours, names in wanted.items():
        if present := [name for name in names if is_present(name)]:
            chosen[ours] = present[0]
        elif names[0] in _REQUIRED:
            raise HydroError(f"{path} has no column '{names[0]}'. Restore it from the original.")
    return chosen


def _read_netcdf(path: Path, wanted: dict[str, list[str]]) -> pd.DataFrame:
    try:
        with _NETCDF_LOCK, xr.open_dataset(path, engine="netcdf4") as dataset:
            columns = _choose(path, wanted, dataset.__contains__)
            days = pd.DatetimeIndex(dataset["date"].to_numpy(), name="time").as_unit("s")
            # Through text, so that a stored 32-bit 0.21 equals the CSV's 0.21.
            values = {
                ours: without_fill_values(dataset[name].to_numpy().astype(str).astype(np.float64))
                for ours, name in columns.items()
            }
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise HydroError(
            f"{path} is not a whole Caravan NetCDF file ({error}). It may be truncated: "
            "fetch it again."
        ) from None
    if days.empty or not days.normalize().is_unique:
        raise HydroError(f"{path} must hold one value a day. Restore it from the original.")
    return pd.DataFrame(values, index=days.normalize()).sort_index()
