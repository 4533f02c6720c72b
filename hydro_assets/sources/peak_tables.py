"""Plain tables of years and peaks, under the headings that people give them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.gauge_ids import ID_COLUMNS, ids_in
from hydro_assets.sources.peak_records import PeakRecords, peak_records
from hydro_assets.sources.table_files import Lines, table_under_header, top_lines
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.sources.usgs_legacy import peak_dates
from hydro_assets.units import KM2_PER_SQUARE_MILE, unit_factor

_YEAR_COLUMNS = ("water_year", "wy", "peak_wy", "water_yr", "year", "yr", "calendar_year")
_DATE_COLUMNS = ("peak_dt", "peak_date", "date", "time", "datetime")
_ID_COLUMNS = ("monitoring_location_id", *ID_COLUMNS[:-1], "site_id", "site_number", "site", "gage")
_CODE_COLUMNS = ("peak_cd", "codes", "code", "qualifier", "qualifiers", "peak_code", "peak_codes")
# In order of preference, as patterns of `column_key`.
_FLOW_HEADINGS = ("peak", "flow|flood|discharge|max|cfs|cms|m3s|m³s", "^(q(?!ual)|value)")
_NOT_FLOW = re.compile(
    "stage|height|gageht|level|date|time|code|lower|upper|since|last|(year|yr|dt|tm|cd|wy|ft)$"
)
_METRIC = "cms|m3|m³|cumec|cubicmet"
_OTHER_UNITS = "(?:^|[^a])kcfs|1000|thousand|mgd|gpm|acre|mld|mm(?:day|d)?$|lps|ls$|litre|liter"
_FACTS = {
    "latitude_deg": ("latitude_deg", "latitude", "lat", "dec_lat_va"),
    "longitude_deg": ("longitude_deg", "longitude", "lon", "long", "dec_long_va"),
    "area_km2": ("area_km2", "drainage_area_km2", "drain_sqkm"),
    "area_mi2": ("drainage_area", "drain_area_va", "area_mi2", "area_sqmi"),
}
_YEAR_AND_PEAK = re.compile(r'"?\d{4}(\.0+)?"?\s*[,;\t| ]\s*("[^"]*"|[-\d.eE+]+(,\d+)?)?[\s,;]*')


def find_table(path: Path, lines: Lines) -> TextTable:
    for column in (*_YEAR_COLUMNS, *_DATE_COLUMNS):
        if table := table_under_header(path, lines, column):
            return table
    first = next((line for _, line in top_lines(lines)), "")
    if _YEAR_AND_PEAK.fullmatch(first.strip()):  # two columns need no header
        separator = next(mark for mark in "\t;|, " if mark in first)
        headed = pa.concat_arrays([pa.array([f"year{separator}peak"]), lines])
        if table := table_under_header(path, headed, "year"):
            return replace(table, line_numbers=table.line_numbers - 1)
    fault = "is not a peak file, or has no header" if first else "is empty"
    raise HydroError(
        f"{path} {fault}. Give USGS peaks as RDB, WATSTORE or JSON, a .psf, or a table with the "
        "columns water_year and peak_cfs."
    )


def read_peak_table(whole: TextTable) -> PeakRecords:
    flow_column, table = _flow_column(whole), whole.without_units()
    below_heading = whole.text(flow_column)[: len(whole.cells) - len(table.cells)]
    to_cfs = _cfs_per_unit(table, " ".join([flow_column, *below_heading]))
    rows = pd.DataFrame(
        {"water_year": _water_years(table), "flow_cfs": table.numbers(flow_column) * to_cfs}
    )
    rows["gauge_id"] = _gauge_ids(table)
    if code_column := _first(table, _CODE_COLUMNS):
        rows["codes"] = table.text(code_column)
    for end in ("lower", "upper"):
        if column := _first(table, (f"{end}_cfs", end)):
            rows[f"{end}_cfs"] = table.numbers(column) * (to_cfs if column == end else 1)
    ends = rows.reindex(columns=["lower_cfs", "upper_cfs"])
    if (crossed := ends["lower_cfs"] > ends["upper_cfs"]).any():
        table.refuse(int(crossed.argmax()), "the lower bound is above the upper. Swap them.")

    facts = rows[["gauge_id"]].assign(is_daily_mean="daily" in column_key(flow_column))
    facts["given_unit"] = np.where(to_cfs == 1, "cfs", "m3/s")
    for fact, columns in _FACTS.items():
        column = _first(table, columns)
        facts[fact] = table.numbers(column) if column else np.nan
    facts["area_km2"] = facts["area_km2"].fillna(facts["area_mi2"] * KM2_PER_SQUARE_MILE)
    if name_column := _first(table, ("station_nm", "name", "station_name", "station")):
        facts["name"] = table.text(name_column)
    if "parameter_code" in table:  # the API's table holds peak stages too
        rows = rows[table.numbers("parameter_code") == 60]
    return peak_records(rows, facts.groupby("gauge_id", sort=False).first().reset_index())


def _first(table: TextTable, columns: Iterable[str]) -> str | None:
    return next((column for column in columns if column in table), None)


def _flow_column(table: TextTable) -> str:
    headings = [each for each in table.headings if not _NOT_FLOW.search(column_key(each))]
    for pattern in _FLOW_HEADINGS:
        found = [each for each in headings if re.search(pattern, column_key(each))]
        if len(found) > 1:
            found = [each for each in found if re.search("(cfs|va)$", column_key(each))] or found
        if len(found) > 1:
            raise HydroError(f"{table.path}: the peaks could be {listed(found)}. Keep one column.")
        if found:
            return found[0]
    raise HydroError(
        f"{table.path} has no column of peak flows among {listed(table.headings)}. "
        "Name it peak_cfs, or peak_m3s."
    )


def _cfs_per_unit(table: TextTable, heading: str) -> pd.Series[float]:
    """By row: from a column of units, else from the flows' heading, else they are cfs."""
    column = _first(table, ("unit", "units", "unit_of_measure"))
    units = table.text(column) if column else pd.Series("", range(len(table.cells)))
    units = units.replace("", heading)
    keys = units.map({unit: column_key(unit) for unit in units.unique()})
    if (unknown := keys.str.contains(_OTHER_UNITS)).any():
        raise HydroError(f"{table.path}: convert '{units[unknown].iloc[0]}' to cfs or to m3/s.")
    return keys.str.contains(_METRIC).map({True: unit_factor("m3/s", "cfs"), False: 1.0})


def _water_years(table: TextTable) -> pd.Series[int]:
    year_column, date_column = _first(table, _YEAR_COLUMNS), _first(table, _DATE_COLUMNS)
    if not year_column:
        return peak_dates(table, date_column or "date")[0]
    years = pd.Series(table.numbers(year_column))
    if (wrong := ~years.between(1, 9999) | (years % 1 != 0)).any():
        row = int(wrong.argmax())
        table.refuse(row, f"'{table.text(year_column)[row]}' is not a year. Write it like 1999.")
    # Beside a date, a plain year may be the calendar's.
    if year_column in ("year", "yr") and date_column and date_column != "time":
        dated = np.flatnonzero(table.text(date_column).str.contains(r"\d{4}"))
        some = table.take(dated)
        years.update(peak_dates(some, date_column)[0].set_axis(dated).astype(float))
    return years.astype(int)


def _gauge_ids(table: TextTable) -> pd.Series[str] | str:
    column = _first(table, (*_ID_COLUMNS, "station", "station_name", "station_nm"))
    if not column:
        return table.path.stem
    ids = ids_in(table, column).str.replace(r"(?i)^usgs[-_ ]?(.)", r"\1", regex=True)
    # A spreadsheet drops the leading zero of a USGS number.
    return ids.str.replace(r"^(\d{7})$", r"0\1", regex=True)
