"""CAMELS-US (Newman and others 2015; Addor and others 2017)."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.sources.basin_folder import (
    BasinFolder,
    daily_series,
    files_by_gauge,
    find_files,
    for_gauges,
    not_negative,
    without_fill_values,
)
from hydro_assets.sources.gauge_ids import id_key, rows_by_gauge
from hydro_assets.sources.table_files import (
    read_lines,
    read_table,
    table_under_header,
    table_without_header,
)
from hydro_assets.sources.text_table import column_key

# The extended sets mend the originals, whose daily maximum and minimum temperatures are equal.
_PREFERRED_FORCINGS = ("daymet", "nldas_extended", "maurer_extended", "nldas", "maurer")
_FLOW_COLUMNS = ("id", "year", "month", "day", "flow", "flag")
_FORCING_COLUMNS = (
    *("Year", "Mnth", "Day", "Hr", "dayl(s)", "prcp(mm/day)"),
    *("srad(W/m2)", "swe(mm)", "tmax(C)", "tmin(C)", "vp(Pa)"),
)
# camels_clim.txt and camels_hydro.txt are left out: they cover years that may be test years.
_ATTRIBUTES = {
    "camels_topo.txt": {
        "gauge_lat": "latitude_deg",
        "gauge_lon": "longitude_deg",
        "elev_mean": "elevation_m",
        "slope_mean": "slope_m_per_km",
        "area_gages2": "gauge_area_km2",
    },
    "camels_vege.txt": {
        "frac_forest": "forest_fraction",
        "lai_max": "leaf_area_index_max",
        "lai_diff": "leaf_area_index_range",
        "gvf_max": "green_fraction_max",
        "gvf_diff": "green_fraction_range",
    },
    "camels_soil.txt": {
        "soil_depth_pelletier": "bedrock_depth_m",
        "soil_depth_statsgo": "soil_depth_m",
        "soil_porosity": "soil_porosity",
        "soil_conductivity": "soil_conductivity_cm_per_hour",
        "max_water_content": "soil_water_capacity_m",
        "sand_frac": "sand_percent",
        "silt_frac": "silt_percent",
        "clay_frac": "clay_percent",
    },
    "camels_geol.txt": {
        "carbonate_rocks_frac": "carbonate_fraction",
        "geol_permeability": "log10_permeability_m2",
    },
}


class CamelsUs(BasinFolder):
    format_name = "CAMELS-US"
    flow_unit = "ft3/s"

    def __init__(self, root: Path, series_root: Path, forcing: str | None) -> None:
        super().__init__(root)
        folders = find_files(series_root, "basin_mean_forcing/*/")
        forcings = [folder.name for folder in folders]
        if not forcings:
            raise HydroError(f"{series_root} has no basin_mean_forcing folder. Unpack it there.")
        self.forcing = forcing or next(
            f for f in (*_PREFERRED_FORCINGS, *forcings) if f in forcings
        )
        self.flow_files = _by_gauge(series_root / "usgs_streamflow", "**/*_streamflow_qc.txt")
        self._files_by_forcing = {}
        for name in self.forcing.replace(",", " ").split() or [self.forcing]:
            if name not in forcings:
                raise HydroError(
                    f"{series_root / 'basin_mean_forcing'} has no forcing '{name}'. "
                    + suggestion(name, forcings)
                )
            folder = folders[forcings.index(name)]
            self._files_by_forcing[name] = _by_gauge(folder, "**/*_forcing_leap.txt")
        self.forcing_files = next(iter(self._files_by_forcing.values()))

    @classmethod
    def find(cls, root: Path, forcing: str | None) -> CamelsUs | None:
        """The publisher's archive nests the series up to two folders down."""
        for depth in ("", "basin_*/", "basin_*/basin_*/"):
            for flow_folder in find_files(root, f"{depth}usgs_streamflow"):
                return cls(root, flow_folder.parent, forcing)
        return None

    def read_flow(self, gauge_id: str) -> pd.DataFrame:
        path = self.flow_files[gauge_id]
        table = table_without_header(path, read_lines(path), _FLOW_COLUMNS)
        for row, written_id in table.text("id").drop_duplicates().items():
            if id_key(written_id) != id_key(gauge_id):
                table.refuse(int(str(row)), f"this row is for gauge {written_id}, not {gauge_id}.")
        flow = daily_series(
            table,
            table.dates_from_parts("year", "month", "day"),
            {"value": not_negative(table.numbers("flow")), "qualifier": table.text("flag")},
        )
        flow.attrs["may_be_cut"] = False  # a row that has its flag has its whole number
        return flow

    def forcing_paths(self, gauge_id: str) -> list[Path]:
        if gauge_id not in self.forcing_files:
            return []
        for name, files in self._files_by_forcing.items():
            if gauge_id not in files:
                raise HydroError(
                    f"Gauge {gauge_id} has no {name} forcing. Add its file, or omit it."
                )
        return [files[gauge_id] for files in self._files_by_forcing.values()]

    def read_forcing(self, gauge_id: str) -> pd.DataFrame:
        """With several forcings, the days that all of them cover."""
        first, *others = parts = [self._read_forcing(each) for each in self.forcing_paths(gauge_id)]
        for name, other in zip(list(self._files_by_forcing)[1:], others, strict=True):
            first = first.join(other.add_suffix(f"__{column_key(name)}"), how="inner")
        if first.empty:
            raise HydroError(f"The forcings {self.forcing} share no day at gauge {gauge_id}.")
        first.attrs["may_be_cut"] = any(part.attrs["may_be_cut"] for part in parts)
        return first

    def _read_forcing(self, path: Path) -> pd.DataFrame:
        lines = read_lines(path)
        # A few published Maurer files lack the date columns' names.
        table = table_under_header(path, lines, "Year") or table_without_header(
            path, lines, _FORCING_COLUMNS
        )
        hottest, coldest = (without_fill_values(table.numbers(c)) for c in ("tmax(C)", "tmin(C)"))
        daylight_fraction = not_negative(table.numbers("dayl(s)")) / 86_400
        return daily_series(
            table,
            table.dates_from_parts("Year", "Mnth", "Day"),
            {
                "precipitation": not_negative(table.numbers("prcp(mm/day)")),
                "temperature_mean": (hottest + coldest) / 2,
                "temperature_max": hottest,
                "temperature_min": coldest,
                # CAMELS averages radiation over the daylight hours only.
                "shortwave_down": not_negative(table.numbers("srad(W/m2)")) * daylight_fraction,
                "vapour_pressure": not_negative(table.numbers("vp(Pa)")),
            },
        )

    def _attribute_file(self, name: str) -> Path:
        folders = (self.root, self.root.parent, self.root.parent.parent)
        for pattern in (f"camels_attributes*/{name}", name, f"basin_*/camels_attributes*/{name}"):
            for folder in folders if self.root.name.startswith("basin_") else folders[:1]:
                for path in find_files(folder, pattern):
                    return path
        raise HydroError(
            f"{self.root} lacks the attribute file {name}. Put it in camels_attributes_v2.0 there."
        )

    def attribute_files(self, gauge_ids: Sequence[str]) -> list[Path]:
        tables = [self._attribute_file(name) for name in ("camels_name.txt", *_ATTRIBUTES)]
        return tables + [self.forcing_files[g] for g in gauge_ids if g in self.forcing_files]

    def read_attributes(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        names = read_table(self._attribute_file("camels_name.txt"), "gauge_id")
        tables = [rows_by_gauge(names, "gauge_id", names.text("gauge_name").to_frame("name"))]
        for file_name, columns in _ATTRIBUTES.items():
            table = read_table(self._attribute_file(file_name), "gauge_id")
            values = pd.DataFrame({ours: table.numbers(theirs) for theirs, ours in columns.items()})
            tables.append(rows_by_gauge(table, "gauge_id", values))
        attributes = for_gauges(pd.concat(tables, axis=1), gauge_ids)
        return attributes.assign(area_km2=[self._area_km2(gauge_id) for gauge_id in gauge_ids])

    def _area_km2(self, gauge_id: str) -> float:
        """The area over which the forcing was averaged, which turns flow into a depth."""
        if gauge_id not in self.forcing_files:
            return np.nan
        path = self.forcing_files[gauge_id]
        cells = (line.strip(' \t,;"') for line in read_lines(path)[:30].to_pylist())
        numbers = [cell for cell in cells if re.fullmatch(r"-?\d+([.,]\d*)?([eE]\+?\d+)?", cell)]
        if len(numbers) != 3 or (area_m2 := float(numbers[2].replace(",", "."))) <= 0:
            raise HydroError(
                f"{path} must start with three lines: latitude, elevation, and area in m2. "
                "Restore it from the original."
            )
        return area_m2 / 1e6


def _by_gauge(folder: Path, pattern: str) -> dict[str, Path]:
    paths = find_files(folder, pattern)
    return files_by_gauge(paths, [path.name.split("_")[0].zfill(8) for path in paths])
