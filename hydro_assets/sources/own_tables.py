"""The user's own flow, forcing and attributes as long tables, and series saved from USGS."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, listed, suggestion
from hydro_assets.quality.variables import FORCING_VARIABLES, LOCATION_COLUMNS
from hydro_assets.sources import usgs_legacy
from hydro_assets.sources.basin_folder import (
    BasinFolder,
    daily_series,
    find_files,
    for_gauges,
    not_negative,
    without_fill_values,
)
from hydro_assets.sources.gauge_ids import id_key, ids_in, rows_by_gauge
from hydro_assets.sources.table_files import TABLE_SUFFIXES, read_table
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.sources.usgs_rows import one_series

_DAY_COLUMNS = ("date", "time", "day", "datetime")
_FLOW_COLUMNS = {
    f"{word}_{suffix}": unit
    for word in ("flow", "discharge", "streamflow")
    for unit, suffixes in {
        "m3/s": ("m3s", "m3_per_s", "cms"),
        "ft3/s": ("cfs", "ft3s", "ft3_per_s"),
        "mm/day": ("mm_per_day", "mm", "mm_day"),
    }.items()
    for suffix in suffixes
}
_UNIT_SUFFIXES = {
    **dict.fromkeys(("mm d-1", "kg m-2 d-1"), ("mm", "mm_per_day", "mm_day")),
    "degC": ("c", "degc"),
    "W m-2": ("w_per_m2", "w_m2"),
    "Pa": ("pa",),
    "mm": ("mm",),
    "1": ("fraction",),
}
FORCING_COLUMNS = {
    f"{name}_{suffix}": name
    for name, variable in FORCING_VARIABLES.items()
    for suffix in _UNIT_SUFFIXES[variable.units]
}
_ATTRIBUTE_NAMES = {
    **dict.fromkeys(("latitude", "lat"), "latitude_deg"),
    **dict.fromkeys(("longitude", "lon"), "longitude_deg"),
}


class OwnTables(BasinFolder):
    """Flow and forcing are read when it is opened, since only they say which gauges there are."""

    format_name = "tables"

    def __init__(self, root: Path, tables: Mapping[str, Path], saved: Sequence[Path]) -> None:
        super().__init__(root)
        self._tables = tables
        self._site_lists = [path for path in saved if path.name.lower().startswith("site")]
        self._saved_series = [path for path in saved if path not in self._site_lists]
        self._spellings: dict[str, str] = {}
        if "attributes" in tables:
            self._keys(ids_in(self._table("attributes"), "gauge_id"))
        self._flow, self.flow_files = (
            self._read_flow_table() if "flow" in tables else self._read_saved()
        )
        self._forcing = self._read_forcing_table() if "forcing" in tables else {}
        # An id is spelled as its longest form, so that a table that lost its zeros loses nothing.
        self.flow_files = {self._spellings[key]: path for key, path in self.flow_files.items()}
        self.forcing_files = {self._spellings[key]: tables["forcing"] for key in self._forcing}

    @classmethod
    def find(cls, root: Path) -> OwnTables | None:
        paths = find_files(root, "*")
        tables: dict[str, Path] = {}
        for path in (each for each in paths if each.suffix.lower() in TABLE_SUFFIXES):
            name = path.stem.lower()
            if name in ("flow", "forcing", "attributes") and tables.setdefault(name, path) != path:
                raise HydroError(f"{tables[name]} and {path} are both the {name} table. Keep one.")
        saved = [path for path in paths if path.suffix.lower() in (".rdb", ".json")]
        if "flow" in tables and (
            beside := [
                p
                for p in saved
                if p.suffix.lower() == ".rdb" and not p.name.lower().startswith("site")
            ]
        ):
            raise HydroError(
                f"{root} has flow in both {tables['flow'].name} and {beside[0].name}. Keep one kind."
            )
        if "flow" not in tables and not saved:
            return None
        stats = ((path, path.stat()) for path in (*tables.values(), *saved))
        stamps = tuple(
            (path, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in stats
        )
        return _opened(root, tuple(tables.items()), tuple(saved), stamps)

    def _table(self, name: str) -> TextTable:
        return read_table(self._tables[name], "gauge_id").without_units()

    def _keys(self, typed: pd.Series[str]) -> pd.Series[str]:
        keys = {each: id_key(each) for each in typed.unique()}
        for each, key in keys.items():
            self._spellings[key] = max(self._spellings.get(key, ""), each, key=len)
        return typed.map(keys)

    def _by_gauge(self, table: TextTable, columns: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        days = table.dates(next((name for name in _DAY_COLUMNS if name in table), "date"))
        keys = self._keys(ids_in(table, "gauge_id"))
        series = {}
        for key, rows in keys.groupby(keys).indices.items():
            own = {name: values[rows] for name, values in columns.items()}
            series[str(key)] = daily_series(table.lines_only(np.asarray(rows)), days[rows], own)
            series[str(key)].attrs["may_be_cut"] = False  # gauges need not end together
        return series

    def _read_flow_table(self) -> tuple[dict[str, pd.DataFrame], dict[str, Path]]:
        table = self._table("flow")
        named = {column_key(name): name for name in _FLOW_COLUMNS if name in table}
        if len(named) != 1:
            raise HydroError(
                f"{table.path} needs one column of flow, named with its unit: flow_m3s, flow_cfs or "
                f"flow_mm_per_day. It has {listed(table.headings)}."
            )
        [column] = named.values()
        self.flow_unit = _FLOW_COLUMNS[column]
        columns: dict[str, Any] = {"value": not_negative(table.numbers(column))}
        if "qualifier" in table:
            columns["qualifier"] = table.text("qualifier").replace("", None).to_numpy()
        series = self._by_gauge(table, columns)
        return series, dict.fromkeys(series, table.path)

    def _read_saved(self) -> tuple[dict[str, pd.DataFrame], dict[str, Path]]:
        self.flow_unit = "ft3/s"
        parts, files = [], dict[str, Path]()
        for path in self._saved_series:
            rows = usgs_legacy.read_series(path).query("is_daily and variable == 'discharge'")
            if rows.empty:
                raise HydroError(f"{path} has no daily mean discharge. Move it out of the folder.")
            parts.append(rows)
            files |= dict.fromkeys(self._keys(rows["gauge_id"]).unique(), path)
        if not parts:
            return {}, {}
        every = pd.concat(parts, ignore_index=True).dropna(subset="value")
        # Downloads of different dates overlap. Approval settles most differences, but not all.
        key = ["gauge_id", "series_id", "time", "approved"]
        if (twice := every.drop_duplicates([*key, "value"]).duplicated(key)).any():
            row = every.loc[twice.index[twice]].iloc[0]
            raise HydroError(
                f"Two files in {self.root} disagree about gauge {row['gauge_id']} on "
                f"{row['time']:%Y-%m-%d}. Keep the newer."
            )
        chosen = one_series(every).set_index("time")
        chosen["value"] = not_negative(chosen["value"].to_numpy())
        series = {
            id_key(str(gauge)): rows[["value", "approved", "qualifier"]]
            for gauge, rows in chosen.groupby("gauge_id")
        }
        return series, {key: files[key] for key in series}

    def _read_forcing_table(self) -> dict[str, pd.DataFrame]:
        table = self._table("forcing")
        known = {column_key(column): name for column, name in FORCING_COLUMNS.items()}
        columns = {}
        for heading in table.headings:
            if column_key(heading) in ("", "gaugeid", *_DAY_COLUMNS):
                continue
            if column_key(heading) not in known and not table.holds_numbers(heading):
                continue
            if (name := known.get(column_key(heading))) is None or name in columns:
                raise HydroError(
                    f"{table.path}: the column '{heading}' is not one forcing variable with its "
                    f"unit. {suggestion(heading, FORCING_COLUMNS)}"
                )
            clean: Callable[[Any], Any] = (
                not_negative if FORCING_VARIABLES[name].lowest == 0 else without_fill_values
            )
            columns[name] = clean(table.numbers(heading))
        if (
            "temperature_mean" not in columns
            and {"temperature_max", "temperature_min"} <= columns.keys()
        ):
            columns["temperature_mean"] = (
                columns["temperature_max"] + columns["temperature_min"]
            ) / 2
        if not {"precipitation", "temperature_mean"} <= columns.keys():
            raise HydroError(
                f"{table.path} needs the columns precipitation_mm and temperature_mean_c."
            )
        return self._by_gauge(table, columns)

    def read_flow(self, gauge_id: str) -> pd.DataFrame:
        return self._flow[id_key(gauge_id)].copy()

    def read_forcing(self, gauge_id: str) -> pd.DataFrame:
        return self._forcing[id_key(gauge_id)].copy()

    def flow_paths(self, gauge_id: str) -> list[Path]:
        return super().flow_paths(gauge_id) if "flow" in self._tables else self._saved_series

    def attribute_files(self, gauge_ids: Sequence[str]) -> list[Path]:
        return [self._tables["attributes"]] if "attributes" in self._tables else self._site_lists

    def read_attributes(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        if "attributes" not in self._tables:
            sites = [usgs_legacy.read_sites(path).rename(id_key) for path in self._site_lists]
            rows = pd.concat(sites) if sites else pd.DataFrame()
            return for_gauges(rows[~rows.index.duplicated()], gauge_ids)
        table = self._table("attributes")
        columns: dict[str, Any] = {}
        for heading in (each for each in table.headings if column_key(each) not in ("", "gaugeid")):
            name = re.sub(r"[\W_]+", "_", heading.lower().replace("²", "2")).strip("_")
            if name == "area":
                raise HydroError(
                    f"{table.path}: name the column '{heading}' with its unit, as area_km2."
                )
            if name == "name":
                columns[name] = table.text(heading)
            elif name in (*LOCATION_COLUMNS, *_ATTRIBUTE_NAMES) or (
                name != "region" and table.holds_numbers(heading)
            ):
                numbers = pd.Series(table.numbers(heading))
                columns[_ATTRIBUTE_NAMES.get(name, name)] = numbers.mask(
                    numbers.isin([-999, -9999])
                )
        values = pd.DataFrame(columns, index=range(len(table.line_numbers)))
        return for_gauges(rows_by_gauge(table, "gauge_id", values), gauge_ids)


@lru_cache(maxsize=1)
def _opened(
    root: Path, tables: tuple[tuple[str, Path], ...], saved: tuple[Path, ...], _stamps: object
) -> OwnTables:
    """Each asset opens the folder, and unchanged files need not be parsed for each."""
    return OwnTables(root, dict(tables), saved)
