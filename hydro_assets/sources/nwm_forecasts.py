"""A user's file or folder of issued forecasts for one reach, with their issue and valid times."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.basin_folder import find_files
from hydro_assets.sources.gauge_ids import id_key
from hydro_assets.sources.table_files import (
    TABLE_SUFFIXES,
    read_lines,
    read_table,
    read_table_with,
    top_lines,
)
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.sources.times import read_times

KEY = ["issue_time", "valid_time"]
MOST_FILES = 50_000
LONGEST_LEAD = pd.Timedelta(days=366)
# Each column's names, as `column_key` spells them. An earlier pattern wins.
_ISSUE = (
    r"(model|forecast|nwm)?(issue|issued|issuance|reference|ref|init|initiali[sz]ation|run)"
    r"(time|date|datetime|at)?(utc)?",
)
_VALID = (
    r"(modeloutput|forecast)?(valid(time|date|datetime|at)?|(value|target)(time|date))(utc)?",
    r"(forecast)?(time|datetime|timestamp|date)(utc)?",
)
_LEAD = (r"((forecast)?(lead|leadtime|horizon)(in)?(h|hrs?|hours?)?|forecasthours?|fhr?)",)
_FLOW = (
    r"(nwm|forecast)?(streamflow|flow|discharge|q|value|forecast|nwm)(value|forecast)?"
    r"(cms|cfs|m[3³]s|ft[3³]s)?",
)
_REACH = r"(nwm)?(stream|feature|reach|location|com)id|reach"


def issued_files(path: Path) -> list[Path]:
    """The file itself, or those under the folder that have issue times: a gauge's has none."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise HydroError(f"{path} does not exist. Check --nwm-forecasts (`nwm_forecasts`).")
    tables = [each for each in find_files(path, "**/*") if each.suffix.lower() in TABLE_SUFFIXES]
    if len(tables) > MOST_FILES:
        raise HydroError(f"{path} has {len(tables):,} tables, over the limit of {MOST_FILES:,}.")
    files = [each for each in tables if each.is_file() and _may_hold_forecasts(each)]
    if not files:
        raise HydroError(
            f"{path} holds no CSV or Parquet file of issued forecasts. "
            "Each needs the columns issue_time, valid_time and value."
        )
    return sorted(files)


def read_issued(path: Path) -> pd.DataFrame:
    """`issue_time, valid_time, value`, each pair once and in order. Times with no zone are UTC."""
    rows = pd.concat(map(_read_file, issued_files(path)), ignore_index=True)
    if len(reaches := sorted(set(rows["reach"].unique()) - {""})) > 1:
        raise HydroError(
            f"{path} holds forecasts for {len(reaches)} reaches: {listed(reaches)}. "
            "Keep the one at the gauge."
        )
    # No flow is negative: such values stand for missing ones.
    rows = rows[rows["value"] >= 0]
    if rows.empty:
        raise HydroError(f"{path} holds no forecast value.")
    first = rows.groupby(KEY)["value"].transform("first")
    # One copy may have passed through single precision.
    if not (agrees := np.isclose(rows["value"], first, rtol=1e-6, atol=0)).all():
        second = rows.iloc[int(agrees.argmin())]
        other = rows[(rows[KEY] == second[KEY]).all(axis=1)].iloc[0]
        raise HydroError(
            f"{second['file']}, line {second['line']}: the forecast issued at "
            f"{second['issue_time']} for {second['valid_time']} is {second['value']:g}, but "
            f"{other['value']:g} in {other['file']}, line {other['line']}. Keep one."
        )
    return rows.drop_duplicates(KEY).sort_values(KEY, ignore_index=True)[[*KEY, "value"]]


def _is_named(heading: str, patterns: tuple[str, ...]) -> bool:
    return any(re.fullmatch(pattern, column_key(heading)) for pattern in patterns)


def _may_hold_forecasts(path: Path) -> bool:
    """A file with leads but no issue times is read too, so that its fault is named."""
    if path.suffix.lower() == ".parquet":
        headings = read_table(path, "issue_time").headings
    else:
        top = "\n".join(line for _, line in top_lines(read_lines(path)))
        headings = [*re.split(r"[,;|\t\n]", top), *(w for w in top.split() if "_" in w)]
    return any(_is_named(each, (*_ISSUE, *_LEAD, _VALID[0])) for each in headings)


def _heading(table: TextTable, patterns: tuple[str, ...]) -> str | None:
    for pattern in patterns:
        matches = [each for each in table.headings if _is_named(each, (pattern,))]
        if len(matches) > 1:
            raise HydroError(f"{table.path} has both {' and '.join(matches[:2])}. Keep one.")
        if matches:
            return matches[0]
    return None


def _read_file(path: Path) -> pd.DataFrame:
    table = read_table_with(path, lambda heading: _is_named(heading, _ISSUE), "issue_time")
    table = table.without_units()
    issue, valid, lead, flow = (_heading(table, each) for each in (_ISSUE, _VALID, _LEAD, _FLOW))
    if not (issue and flow and (valid or lead)):
        raise HydroError(
            f"{path} has the columns {listed(table.headings, most=12)}. Issued forecasts need "
            "issue_time, value, and either valid_time or lead_hours. Rename them so."
        )
    issued = _utc(table, issue)
    if valid:
        valid_at = _utc(table, valid)
    else:
        hours = table.numbers(str(lead)).clip(-1, 2 * LONGEST_LEAD.days * 24)
        valid_at = issued + pd.to_timedelta((3600 * hours).round(), unit="s")
    is_ahead = (valid_at >= issued) & (valid_at <= issued + LONGEST_LEAD)
    if not is_ahead.all():
        table.refuse(
            int(is_ahead.argmin()),
            f"{valid or lead} is not from 0 to {LONGEST_LEAD.days} days after {issue}. Correct it.",
        )
    rows = {"issue_time": issued, "valid_time": valid_at.as_unit("us"), "reach": ""}
    frame = pd.DataFrame(rows).assign(value=table.numbers(flow), line=table.line_numbers)
    if reach := next((each for each in table.headings if _is_named(each, (_REACH,))), None):
        typed = table.text(reach)
        frame["reach"] = typed.map({each: id_key(each) for each in typed.unique()})
    return frame.assign(file=str(path))


def _utc(table: TextTable, heading: str) -> pd.DatetimeIndex:
    typed = table.text(heading)
    codes, distinct = pd.factorize(typed)
    if distinct.str.match(r"\d{4}-\d\d-\d\d").all():
        text = distinct.str.replace("_", " ")
        times = pd.to_datetime(text, utc=True, format="ISO8601", errors="coerce")
        if times.notna().all():
            return pd.DatetimeIndex(times.tz_convert(None)[codes]).as_unit("us")
    return read_times(table, typed, "UTC", are_instants=True).as_unit("us")
