"""A user's table of a time column and a column for each series."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, listed, suggestion
from hydro_assets.sources.gauge_ids import id_key
from hydro_assets.sources.table_files import read_table_with
from hydro_assets.sources.text_table import TextTable, column_key, spreadsheet_fault
from hydro_assets.sources.times import read_times

Spacing = Literal["hour", "day", "month"]
MOST_SERIES = 200
_TIME_NAME = re.compile(
    r"(valid|value)?(datetime|timestamp|time|date|day|month|ymdh?m?)(utc|local)?"
)
_PARTS = ("year", "month", "day", "hour")
_PART_NAMES = {"yr": "year", "yearnu": "year", "mo": "month", "mon": "month", "monthnu": "month"}
_STARTS_LIKE_A_TIME = (
    r"\d{4}[-/.]\d|\d\d?[-/. ]\w+[-/. ]\d{4}|[A-Za-z]{3}.*\d{4}|[12]\d{5,13}$"
    r"|\d\d?[-/]\d{4}$|\d{4}[-/ ][A-Za-z]{3}"
)
_FILL_VALUES = (-99, -99.9, -99.99, -777, -999, -999.9, -9999, -99999, -999999)


def read_series(
    path: Path, target: str, inputs: Sequence[str] | None = None, zone: str | None = None
) -> pd.DataFrame:
    """The target and then the inputs, in order of time, under the names that they are given by.

    Inputs default to every other column of numbers. Times of day are in UTC, and a month is its
    first day.
    """
    table = read_table_with(path, lambda heading: same_name(heading, target), target)
    table = table.without_units()
    typed, time_columns = _typed_times(table, target)
    others = [each for each in table.headings if column_key(each) and each not in time_columns]
    headings = {target: _heading(table, target, others)}
    if inputs is None:
        inputs = [each for each in others if each != headings[target] and _is_series(table, each)]
    for name in inputs:
        if (heading := _heading(table, name, others)) not in headings.values():
            headings[name] = heading
    if len(headings) > MOST_SERIES:
        raise HydroError(
            f"{path} has {len(headings)} series, over the limit of {MOST_SERIES}. "
            "Choose among them with --inputs."
        )
    series = pd.DataFrame({name: table.numbers(heading) for name, heading in headings.items()})
    series = series.mask(series.isin(_FILL_VALUES))
    if series[target].isna().all():
        raise HydroError(f"{path} has no value of '{target}'.")
    times = read_times(table, typed, zone)
    if spacing_of(times.dropna()) == "month":
        times = times.to_period("M").to_timestamp().as_unit("us")
    return _once_each(table, series, times)


def spacing_of(times: pd.Index) -> Spacing:
    usual = pd.Series(times.unique().sort_values()).diff().median()
    return (
        "month"
        if usual >= pd.Timedelta(days=28)
        else "day"
        if usual >= pd.Timedelta(days=1)
        else "hour"
    )


def same_name(heading: str, name: str) -> bool:
    """A spreadsheet drops a heading's leading zero too."""
    return column_key(id_key(heading)) == column_key(id_key(name)) and bool(column_key(heading))


def _heading(table: TextTable, name: str, headings: list[str]) -> str:
    matches = [each for each in headings if same_name(each, name)]
    if len(matches) > 1:
        raise HydroError(
            f"{table.path} has {len(matches)} columns named '{name}', case and punctuation apart: "
            f"{listed(matches)}. Keep one, or rename the others."
        )
    if not matches:
        raise HydroError(f"{table.path} has no series '{name}'. {suggestion(name, headings)}")
    return matches[0]


def _is_series(table: TextTable, heading: str) -> bool:
    """Not words, such as qualifiers, nor one value throughout, nor the numbers of the rows."""
    if not table.holds_numbers(heading):
        return False
    values = pd.Series(table.numbers(heading))
    return values.nunique() > 1 and not (np.diff(values) == 1).all()


def _typed_times(table: TextTable, target: str) -> tuple[pd.Series[str], list[str]]:
    """Each row's time as text, and the columns that it came from."""
    by_key = {column_key(each): each for each in table.headings if not same_name(each, target)}
    by_key = {_PART_NAMES.get(key, key): heading for key, heading in by_key.items()}
    parts = [by_key[name] for name in _PARTS if name in by_key]
    named = [heading for key, heading in by_key.items() if _TIME_NAME.match(key)]
    for heading in (*named, *list(by_key.values())[:2]):
        typed = table.text(heading)
        if typed.str.match(_STARTS_LIKE_A_TIME).mean() > 0.5:
            clocks = [c for c in named if table.text(c).str.match(r"\d\d?:\d\d").mean() > 0.5]
            if clocks and not typed.str.contains(":").any():
                typed = typed + " " + table.text(clocks[0])
            elif "hour" in by_key and not typed.str.contains(":").any():
                typed = typed + " " + table.text("hour") + ":00"
            if "tzcd" in by_key:
                typed = typed + " " + table.text("tzcd")
            return typed, [heading, *clocks, *parts]
    if "year" in by_key and "month" in by_key:
        day = table.text("day") if "day" in by_key else "1"
        clock = " " + table.text("hour") + ":00" if "hour" in by_key else ""
        year, month = (table.text(by_key[name]) for name in ("year", "month"))
        return year + "-" + month + "-" + day + clock, parts
    for typed in map(table.text, named):
        if fault := spreadsheet_fault(typed[0]):
            table.refuse(0, fault)
    raise HydroError(
        f"{table.path} has no column of times among {listed(table.headings)}. Name one `time`, "
        "and write it like 2020-10-31 or 2020-10-31 14:00."
    )


def _once_each(table: TextTable, series: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    by_time = series.groupby(times.rename("time"))
    if times.has_duplicates:
        differs = (series.notna() & series.ne(by_time.transform("first"))).any(axis=1) & np.asarray(
            times.notna()
        )
        if differs.any():
            table.refuse(
                row := int(differs.argmax()),
                f"{times[row]} comes a second time, with other values. Keep one row for each "
                "time, with a column for each site.",
            )
    return by_time.first().dropna(how="all")
