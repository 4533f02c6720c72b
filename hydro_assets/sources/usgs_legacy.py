"""Files saved from USGS's former services: RDB and JSON series, peaks and site lists."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hydro_assets.errors import HydroError
from hydro_assets.periods import water_year_of_month
from hydro_assets.sources.gauge_ids import ids_in
from hydro_assets.sources.table_files import read_lines, table_under_header
from hydro_assets.sources.text_table import TextTable
from hydro_assets.sources.times import read_times
from hydro_assets.sources.usgs_rows import DAILY_MEAN, UTC_OFFSET_HOURS, VARIABLES, series_rows
from hydro_assets.units import KM2_PER_SQUARE_MILE

_FORMAT_ROW = r'^("?\d+[sdnSDN]"?[\s,;|]*){2,}$'
_VALUE_HEADING = re.compile(r"\w+?_(\d{5})(?:_(\d{5}))?")
_NO_VALUE = -999999
_INSTANTANEOUS = ("00000", "00011")
_TOKENS = {"E": "ESTIMATED", "EQP": "EQUIP", "BKW": "BACKWATER", "DIS": "DISCONTINUED"}


def read_series(path: Path) -> pd.DataFrame:
    """Discharge and stage. `is_daily` marks daily means on local dates; other times are UTC."""
    parts = _json_series(path) if path.suffix.lower() == ".json" else _rdb_series(path)
    if not sum(map(len, parts)):
        raise HydroError(
            f"{path} holds no daily mean or instantaneous values of discharge (00060) or stage (00065)."
        )
    rows = pd.concat(parts, ignore_index=True)
    codes = rows["codes"].str.upper().str.findall(r"[^\s:,;]+")
    rows["approved"] = codes.map(
        lambda each: True if "A" in each else False if "P" in each else None
    )
    rows["qualifier"] = codes.map(
        lambda each: (
            ",".join(sorted({_TOKENS.get(code, code) for code in each} - {"A", "P"})) or None
        )
    )
    rows["value"] = rows["value"].mask(rows["value"] == _NO_VALUE)
    key = ["gauge_id", "variable", "series_id", "time"]
    rows = rows.drop_duplicates([*key, "value"])
    if (twice := rows[rows["value"].notna()].duplicated(key)).any():
        row = rows.loc[twice.index[twice]].iloc[0]
        raise HydroError(
            f"{path} gives two values for {row['gauge_id']} at {row['time']}. Keep one."
        )
    kinds = [
        series_rows(group).assign(is_daily=is_daily) for is_daily, group in rows.groupby("is_daily")
    ]
    return pd.concat(kinds, ignore_index=True)


def _json_series(path: Path) -> list[pd.DataFrame]:
    parts = []
    try:
        for series in json.loads(path.read_bytes())["value"]["timeSeries"]:
            _, gauge_id, parameter, statistic = series["name"].split(":")[:4]
            if parameter not in VARIABLES or statistic not in (DAILY_MEAN, *_INSTANTANEOUS):
                continue
            for method in series["values"]:
                readings = pd.DataFrame(
                    method["value"], columns=["dateTime", "value", "qualifiers"]
                )
                stamps = readings["dateTime"].astype("str")
                stamps = stamps.str[:10] if statistic == DAILY_MEAN else stamps
                part = {
                    "gauge_id": gauge_id,
                    "variable": VARIABLES[parameter],
                    "series_id": str(method["method"][0]["methodID"]),
                    "time": pd.to_datetime(stamps, utc=True, format="ISO8601").dt.tz_localize(None),
                    "value": readings["value"].astype(float),
                    "codes": readings["qualifiers"].map(",".join).astype("str"),
                    "is_daily": statistic == DAILY_MEAN,
                }
                parts.append(pd.DataFrame(part))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise HydroError(
            f"{path} is not whole JSON from the USGS water services ({error!r}). Fetch it again."
        ) from None
    return parts


def rdb_tables(path: Path) -> list[TextTable]:
    """A file of several sites repeats its header, with other columns, for each."""
    lines = read_lines(path)
    lines = pc.if_else(pc.match_substring_regex(lines, _FORMAT_ROW), "", lines)
    is_header = pc.match_substring_regex(lines, r"^[^#]*\bsite_no\b", ignore_case=True)
    starts = np.flatnonzero(is_header).tolist()
    has_row = np.asarray(pc.match_substring_regex(lines, r"^[^#]*\d{6}"))
    tables = (
        [
            table_under_header(path, lines[:end], "site_no", start)
            for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
            if has_row[start + 1 : end].any()
        ]
        if starts
        else []
    )
    if not any(tables):
        raise HydroError(f"{path} has no rows under a header with site_no. Is it a USGS RDB file?")
    return [table for table in tables if table]


def _gauge_ids(table: TextTable) -> pd.Series[str]:
    return ids_in(table, "site_no").str.zfill(8)


def _rdb_series(path: Path) -> list[pd.DataFrame]:
    parts = []
    for table in rdb_tables(path):
        for heading in table.headings:
            match = _VALUE_HEADING.fullmatch(heading)
            if not match or match[1] not in VARIABLES or match[2] not in (None, DAILY_MEAN):
                continue
            # Words such as Ice stand in place of the value.
            text = table.text(heading)
            words = text.where(text.str.fullmatch(r"[A-Za-z_*]+"), "")
            codes = table.text(f"{heading}_cd") if f"{heading}_cd" in table else ""
            part = {
                "gauge_id": _gauge_ids(table),
                "variable": VARIABLES[match[1]],
                "series_id": heading.lower(),
                "time": table.dates("datetime") if match[2] else _utc_times(table),
                "value": table.numbers(heading, blank=np.asarray(words != "")),
                "codes": words + "," + codes,
                "is_daily": bool(match[2]),
            }
            parts.append(pd.DataFrame(part))
    return parts


def _utc_times(table: TextTable) -> pd.Series[pd.Timestamp]:
    offset_hours = table.text("tz_cd").str.upper().map(UTC_OFFSET_HOURS)
    if offset_hours.isna().any():
        row = int(offset_hours.isna().argmax())
        table.refuse(row, f"cannot read tz_cd '{table.text('tz_cd')[row]}'. Restore the original.")
    clock = read_times(table, table.text("datetime"), "UTC", are_instants=True)
    return pd.Series(clock) - pd.to_timedelta(offset_hours, unit="h")


def read_peaks(path: Path) -> pd.DataFrame:
    """`gauge_id, water_year, time, flow_cfs, qualifier`. `time` is null where the day is unknown."""
    parts = []
    for table in rdb_tables(path):
        water_years, days = peak_dates(table, "peak_dt")
        part = {
            "gauge_id": _gauge_ids(table),
            "water_year": water_years,
            "time": days,
            "flow_cfs": table.numbers("peak_va"),
            "qualifier": table.text("peak_cd").replace("", None) if "peak_cd" in table else None,
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def peak_dates(table: TextTable, column: str) -> tuple[pd.Series[int], pd.Series[pd.Timestamp]]:
    """Water years and days. USGS writes an unknown month or day as 00, and the water year then."""
    text = table.text(column)
    is_day_first = text.str.match(r"(1[3-9]|[23]\d)/\d\d?/").any()
    if column == "peak_dt" and not is_day_first:  # USGS itself writes the month first
        text = text.str.replace(r"^(\d\d?)/(\d\d?)/(\d{4})$", r"\3-\1-\2", regex=True)
    partial = text.str.extract(r"^(\d{4})(?:-(0?\d|1[0-2])(?:-00?)?|-00?-\d\d?)?$").astype(float)
    is_whole = partial[0].isna()
    dated = replace(
        table.lines_only(np.flatnonzero(is_whole)),
        cells=pa.table({"date": pa.array(text[is_whole])}),
    )
    days = pd.Series(dated.dates("date"), text.index[is_whole]).reindex(text.index)
    years, months = partial[0].fillna(days.dt.year), partial[1].fillna(days.dt.month)
    return water_year_of_month(years, months).astype(int), days


def read_sites(path: Path) -> pd.DataFrame:
    """By gauge. Only the service's expanded output has the area and the time zone."""
    parts = []
    for table in rdb_tables(path):
        part = {
            "gauge_id": _gauge_ids(table),
            "name": table.text("station_nm"),
            "latitude_deg": table.numbers("dec_lat_va"),
            "longitude_deg": table.numbers("dec_long_va"),
        }
        if "drain_area_va" in table:
            part["area_km2"] = table.numbers("drain_area_va") * KM2_PER_SQUARE_MILE
        if "tz_cd" in table:
            part["utc_offset_hours"] = table.text("tz_cd").map(UTC_OFFSET_HOURS)
        parts.append(pd.DataFrame(part))
    return pd.concat(parts).drop_duplicates("gauge_id").set_index("gauge_id")
