"""GAGES-II (Falcone 2011): dams and catchment attributes for USGS gauges."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.sources.basin_folder import find_files, not_negative
from hydro_assets.sources.gauge_ids import rows_by_gauge, usgs_key
from hydro_assets.sources.table_files import read_table

Columns = Mapping[str, tuple[str, float]]

# Storage is published in ML/km2, which is mm.
_DAMS: Columns = {
    "MAJ_NDAMS_2009": ("major_dam_count", 1.0),
    "NDAMS_2009": ("dam_count", 1.0),
    "STOR_NOR_2009": ("dam_storage_mm", 1.0),
}
DAM_COLUMNS = [name for name, _ in _DAMS.values()]
_STORAGE_BEFORE = {f"pre{year}_STOR": year for year in range(1940, 2000, 10)} | {
    "STOR_NID_2009": 2010
}
_ATTRIBUTES: Mapping[str, Columns] = {
    "basinid": {
        "LAT_GAGE": ("latitude_deg", 1.0),
        "LNG_GAGE": ("longitude_deg", 1.0),
        "DRAIN_SQKM": ("gauge_area_km2", 1.0),
    },
    "topo": {"ELEV_MEAN_M_BASIN": ("elevation_m", 1.0), "SLOPE_PCT": ("slope_m_per_km", 10.0)},
    "lc06_basin": {"FORESTNLCD06": ("forest_fraction", 0.01)},
    "soils": {
        "SANDAVE": ("sand_percent", 1.0),
        "SILTAVE": ("silt_percent", 1.0),
        "CLAYAVE": ("clay_percent", 1.0),
        "ROCKDEPAVE": ("soil_depth_m", 0.0254),
    },
}
# The others are about the gauge's record, single years, stream buffers or chemicals.
_DESCRIPTOR_TABLES = (
    *("basinid", "bas_morph", "climate", "hydro", "hydromod_dams", "hydromod_other"),
    *("landscape_pat", "lc06_basin", "pop_infrastr", "soils", "topo"),
)


def _table_files(path: Path, table: str) -> list[Path]:
    """USGS splits each table in two, as in conterm_topo.txt and AKHIPR_topo.txt."""
    files = (file for depth in ("*", "*/*", "*/*/*") for file in find_files(path, depth))
    return [file for file in files if file.name.lower().endswith((f"{table}.csv", f"{table}.txt"))]


def dam_files(path: Path) -> list[Path]:
    if not path.exists():
        raise HydroError(
            f"The dam data {path} do not exist. Check --dams, or `dams` in hydro.toml."
        )
    files = [path] if path.is_file() else _table_files(path, "hydromod_dams")
    if not files:
        raise HydroError(
            f"{path} holds no GAGES-II table of dams (a name ending in hydromod_dams.txt or .csv). "
            "Unzip spreadsheets-in-csv-format.zip there, or name the table's file."
        )
    return files


def attribute_files(path: Path) -> list[Path]:
    return [file for table in _ATTRIBUTES for file in _table_files(path, table)]


def descriptor_files(path: Path) -> list[Path]:
    """The tables that describe catchments, or none if the folder is not GAGES-II."""
    if not _table_files(path, "basinid"):
        return []
    return [file for table in _DESCRIPTOR_TABLES for file in _table_files(path, table)]


def read_dams(path: Path, gauge_ids: Sequence[str]) -> pd.DataFrame:
    """Dams upstream of each gauge; NaN, never zero, for a gauge that GAGES-II lacks."""
    dams = _read(dam_files(path), _DAMS, gauge_ids)
    return dams.transform(lambda column: not_negative(column.to_numpy()))


def read_storage_history(path: Path, gauge_ids: Sequence[str]) -> pd.DataFrame:
    """Full storage in mm before each year (columns), from the files that have that history."""
    columns = {heading: (heading, 1.0) for heading in _STORAGE_BEFORE}
    files = [file for file in dam_files(path) if _has_all(file, columns)]
    return (
        _read(files, columns, gauge_ids).rename(columns=_STORAGE_BEFORE)
        if files
        else pd.DataFrame()
    )


def _has_all(file: Path, columns: Columns) -> bool:
    table = read_table(file, "STAID")
    return all(heading in table for heading in columns)


def read_attributes(path: Path, gauge_ids: Sequence[str]) -> pd.DataFrame:
    """Attributes from whichever of the tables are in the folder."""
    tables = [
        _read(files, columns, gauge_ids)
        for table, columns in _ATTRIBUTES.items()
        if (files := _table_files(path, table))
    ]
    return pd.concat([pd.DataFrame(index=list(gauge_ids)), *tables], axis=1)


def _read(files: Sequence[Path], columns: Columns, gauge_ids: Sequence[str]) -> pd.DataFrame:
    parts = []
    for file in files:
        table = read_table(file, "STAID")
        values = pd.DataFrame({ours: table.numbers(name) for name, (ours, _) in columns.items()})
        scaled = values.mask(values.isin([-999, -9999])) * [scale for _, scale in columns.values()]
        parts.append(rows_by_gauge(table, "STAID", scaled))
    rows = pd.concat(parts).reset_index(names="key").drop_duplicates().set_index("key")
    if not rows.index.is_unique:
        raise HydroError(
            f"{' and '.join(map(str, files))} disagree about a gauge. Keep one copy of the table."
        )
    return rows.reindex([usgs_key(gauge_id) for gauge_id in gauge_ids]).set_axis(list(gauge_ids))
