"""MOPEX, the US National Weather Service's Model Parameter Estimation Experiment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hydro_assets.sources.basin_folder import (
    BasinFolder,
    daily_series,
    files_by_gauge,
    find_files,
    for_gauges,
    not_negative,
)
from hydro_assets.sources.gauge_ids import rows_by_gauge
from hydro_assets.sources.table_files import read_lines, read_table, table_without_header
from hydro_assets.units import KM2_PER_SQUARE_MILE

_COLUMNS = ("year", "month", "day", "precipitation", "evaporation", "flow", "tmax", "tmin")
# The date's fields are 4, 2 and 2 wide, and run together: `1975 518` is 18 May.
_FIXED_DATE = r"^\s*(\d{4})([ \d]\d)([ \d]\d)(\s+-?\d*[.,])"
# The published files mark missing temperatures with -99, and hold a few of 100 °C and more.
_LARGEST_TEMPERATURE_C = 60
# HY_RATIO.438 and Basin_indices.txt are left out: they hold flow from possible test years.
_GREENNESS, _VEGETATION, _SOIL = "GFRAC438.MON", "IGBPTABP.438", "HYD_PROP.438"
_NAMES = "*mopex*.tsv"


class Mopex(BasinFolder):
    format_name = "MOPEX"
    flow_unit = "mm/day"

    def __init__(self, root: Path, paths: list[Path]) -> None:
        super().__init__(root)
        gauge_ids = [path.stem.zfill(8) for path in paths]
        self.flow_files = self.forcing_files = files_by_gauge(paths, gauge_ids)

    @classmethod
    def find(cls, root: Path) -> Mopex | None:
        for pattern in ("[Uu][Ss]_438_[Dd]aily/", "", "US_Data/Us_438_Daily/"):
            if paths := find_files(root, pattern + "*.[dD][lL][yY]"):
                return cls(root, paths)
        return None

    def _read(self, gauge_id: str) -> pd.DataFrame:
        path = self.flow_files[gauge_id]
        lines = pc.replace_substring_regex(read_lines(path), _FIXED_DATE, r"\1 \2 \3\4")
        table = table_without_header(path, lines, _COLUMNS)
        hottest, coldest = (
            np.where(np.abs(values) > _LARGEST_TEMPERATURE_C, np.nan, values)
            for values in map(table.numbers, ("tmax", "tmin"))
        )
        return daily_series(
            table,
            table.dates_from_parts("year", "month", "day"),
            {
                "value": not_negative(table.numbers("flow")),
                "precipitation": not_negative(table.numbers("precipitation")),
                "temperature_mean": (hottest + coldest) / 2,
                "temperature_max": hottest,
                "temperature_min": coldest,
                "potential_evaporation": not_negative(table.numbers("evaporation")),
            },
        )

    def read_flow(self, gauge_id: str) -> pd.DataFrame:
        return self._read(gauge_id)[["value"]]

    def read_forcing(self, gauge_id: str) -> pd.DataFrame:
        return self._read(gauge_id).drop(columns="value")

    def _found(self, name: str) -> list[Path]:
        beside_series = next(iter(self.flow_files.values())).parents[1]
        patterns = (name, f"Basin_[Cc]haracteristics/*/{name}")
        return [path for pattern in patterns for path in find_files(beside_series, pattern)][:1]

    def attribute_files(self, gauge_ids: Sequence[str]) -> list[Path]:
        return [p for name in (_GREENNESS, _VEGETATION, _SOIL, _NAMES) for p in self._found(name)]

    def read_attributes(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        columns: dict[str, pd.Series] = {}
        for path in self._found(_GREENNESS):
            rows = _numbered_columns(path, 15)
            green_fraction = rows.loc[:, 4:] / 100
            columns |= {
                "longitude_deg": rows[1],
                "latitude_deg": rows[2],
                "area_km2": rows[3] * KM2_PER_SQUARE_MILE,
                "green_fraction_max": green_fraction.max(axis=1),
                "green_fraction_range": green_fraction.max(axis=1) - green_fraction.min(axis=1),
            }
        for path in self._found(_VEGETATION):
            igbp_share = _numbered_columns(path, 17)
            columns |= {
                "forest_fraction": igbp_share.loc[:, :5].sum(axis=1, min_count=5),
                "cropland_fraction": igbp_share[12] + igbp_share[14],
                "urban_fraction": igbp_share[13],
            }
        for path in self._found(_SOIL):
            rows = _numbered_columns(path, 6)
            columns |= {
                "soil_porosity": rows[1],
                "soil_wilting_point": rows[3],
                "soil_conductivity_cm_per_hour": rows[6] * 100 * 3600,
            }
        for path in self._found(_NAMES):
            table = read_table(path, "SiteCode")
            names = table.text("SiteName").to_frame("name")
            columns["name"] = rows_by_gauge(table, "SiteCode", names)["name"]
        return for_gauges(pd.DataFrame(columns), gauge_ids)


def _numbered_columns(path: Path, count: int) -> pd.DataFrame:
    """A file of a gauge id and `count` numbers a line, as columns 1 to `count`."""
    numbers = np.arange(1, count + 1)
    table = table_without_header(path, read_lines(path), ["id", *(f"column {n}" for n in numbers)])
    return rows_by_gauge(
        table, "id", pd.DataFrame({n: table.numbers(f"column {n}") for n in numbers})
    )
