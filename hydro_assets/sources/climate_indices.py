"""Monthly climate indices in the layouts of NOAA PSL, NOAA CPC and China's NCC, or in a table.

A file is known by its content, not its name. Values stay in the month that the publisher gives
them; the delay says how many months later they can first be known.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.series_table import read_series, spacing_of
from hydro_assets.sources.table_files import read_lines, read_table_with, table_without_header
from hydro_assets.sources.text_table import TextTable

MOST_INDICES = 1000
LARGEST_FILE_BYTES = 16 * 2**20
# A month's value comes out during the next month, so an outlook issued as the month ends lacks it.
USUAL_DELAY_MONTHS = 1
_CENTRED_HALF_WIDTH_MONTHS = {
    **dict.fromkeys(("oni", "cpc_oni", "car_ersst", "nta_ersst"), 1),
    "tni": 2,
    **dict.fromkeys(("amon.sm", "amon.sm.long"), 60),
}
# Compiled by hand or from slow sources. These are cautious estimates, not publishers' promises.
_SLOW_DELAY_MONTHS = {
    **dict.fromkeys(("espi", "jonesnao", "noi", "np", "m_ext"), 3),
    **dict.fromkeys(("brazilrain", "indiamon", "sahelrain", "swmonsoon"), 6),
}
_SAYS_SMOOTHED = re.compile(
    r"\b(smoothed|filtered|low.?pass|cent(er|re)e?d|(running|moving) (mean|average))", re.IGNORECASE
)
_MISSING_CODES = (-9.9, -9.99, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, 999.9, 9999)
_SEASONS = ("DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ")
_NOT_TEXT = (".doc", ".docx", ".gz", ".jpg", ".md", ".nc", ".pdf", ".png", ".xlsx", ".zip")
_TABLES = (".csv", ".tsv", ".parquet")
_TIME_HEADING = re.compile(r"(date|time|month|year)", re.IGNORECASE)
_GAP = r"[\s,;|]"
_YEAR = r"(?:1[6-9]|2[01])\d\d"


@dataclass(frozen=True)
class ClimateIndex:
    """`delay_months` is None for an index that is smoothed over an unknown span."""

    name: str
    values: pd.Series[float]
    delay_months: int | None


def index_files(path: Path, flow_table: Path | None = None) -> dict[str, Path]:
    """The file, or the files in and below the folder, by names that survive a move.

    A table in a folder below is passed over: it is as likely to hold flows.
    """
    if not path.exists():
        raise HydroError(f"There are no climate indices at {path}. Check the path.")
    if path.is_file():
        return {path.name: path}
    return {
        file.relative_to(path).as_posix(): file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.suffix.lower() not in _NOT_TEXT + _TABLES * (file.parent != path)
        and not (flow_table and flow_table.exists() and file.samefile(flow_table))
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    }


def read_indices(files: Mapping[str, Path]) -> tuple[list[ClimateIndex], list[str]]:
    """The indices, and the names of the files that are in no known layout."""
    indices: dict[str, ClimateIndex] = {}
    unknown = []
    for name, path in files.items():
        found = read_index_file(path)
        if not found:
            unknown.append(name)
        for index in found:
            if not indices.setdefault(index.name, index).values.equals(index.values):
                raise HydroError(
                    f"{path} holds the index '{index.name}', and so does another file, with other "
                    "values. Remove or rename one of them."
                )
        if len(indices) > MOST_INDICES:
            raise HydroError(f"{path} takes the indices past the limit of {MOST_INDICES:,}.")
    if not any(len(index.values) for index in indices.values()):
        raise HydroError(
            f"There is no climate index among these files: {listed(files.values()) or 'none'}. "
            "Give files of NOAA PSL, CPC or NCC, or a CSV table of months."
        )
    return list(indices.values()), unknown


def read_index_file(path: Path) -> list[ClimateIndex]:
    """Empty if the file is in no known layout."""
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise HydroError(
            f"{path} is over the limit of {LARGEST_FILE_BYTES >> 20} MiB for an index file. "
            "Move it out of the folder of indices."
        )
    if path.suffix.lower() == ".parquet":
        return _read_own_table(path)
    lines = [line.replace('"', "").strip() for line in read_lines(path).to_pylist()]
    for read in (_read_psl, _read_cpc_patterns, _read_cpc_seasons, _read_ncc):
        if indices := read(path, lines):
            return indices
    if path.suffix.lower() == ".data":
        raise HydroError(
            f"{path} does not start with its first and last year, as a PSL file does. "
            "Fetch it again."
        )
    return _read_own_table(path) if path.suffix.lower() in _TABLES else []


def _read_own_table(path: Path) -> list[ClimateIndex]:
    """A column of months, and a column for each index."""
    headings = read_table_with(path, lambda each: bool(_TIME_HEADING.match(each)), "date").headings
    names = [each for each in headings if each and not _TIME_HEADING.match(each)]
    table = read_series(path, names[0]) if names else pd.DataFrame()
    if table.empty or spacing_of(table.index) != "month":
        raise HydroError(f"{path} is not a table of monthly indices. Give it a row for each month.")
    months = pd.PeriodIndex(table.index, freq="M")
    return [_index(str(name), months, values.to_numpy()) for name, values in table.items()]


def _read_psl(path: Path, lines: list[str]) -> list[ClimateIndex]:
    """The first and last year, a row for each year, the missing code, and free text."""
    start = _first_match(rf"({_YEAR}){_GAP}+({_YEAR}){_GAP}*$", lines)
    if start is None:
        return []
    first_year, last_year = map(int, re.findall(r"\d+", lines[start]))
    below = [row for row in range(start + 1, len(lines)) if re.search(r"\w", lines[row])]
    code_row = next((r for r in below if not re.match(rf"{_YEAR}{_GAP}+[^\s,;|]", lines[r])), None)
    code = re.match(r"[-+]?\d+([.,]\d+)?", "" if code_row is None else lines[code_row])
    if code_row is None or code is None:
        raise HydroError(
            f"{path} has no missing-value code below its rows of years: it is cut short, or a "
            "row is damaged. Fetch it again."
        )
    table = _table(
        path, lines, start + 1, code_row, ["year", *(f"month {m}" for m in range(1, 13))]
    )
    years = table.numbers("year")
    if sorted(years) != list(range(first_year, last_year + 1)):
        raise HydroError(
            f"{path}, line {start + 1}: the file should have one row for each year from "
            f"{first_year} to {last_year}, and has {len(years)} rows. Fetch it again."
        )
    values = np.column_stack([table.numbers(column) for column in table.headings[1:]]).ravel()
    values[values == float(code[0].replace(",", "."))] = np.nan
    months = _months(np.repeat(years, 12), np.tile(np.arange(1, 13), len(years)))
    says_smoothed = bool(_SAYS_SMOOTHED.search(" ".join(lines[code_row:])))
    return [_index(path.stem, months, values, says_smoothed=says_smoothed)]


def _read_cpc_patterns(path: Path, lines: list[str]) -> list[ClimateIndex]:
    """`tele_index.nh`: a year, a month and a column for each pattern."""
    header = _first_match(rf"yyyy{_GAP}+mm{_GAP}", lines)
    if header is None:
        return []
    names = re.split(f"{_GAP}+", re.sub(r"expl\.? ?var\.?", "explained", lines[header].lower()))
    table = _table(path, lines, header + 1, len(lines), [name for name in names if name])
    months = _months_of_rows(table, table.numbers("yyyy"), table.numbers("mm"))
    return [
        _index(f"cpc_{name.replace('/', '_')}", months, table.numbers(name), missing=-99.9)
        for name in table.headings[2:]
        if name != "explained"
    ]


def _read_cpc_seasons(path: Path, lines: list[str]) -> list[ClimateIndex]:
    """`oni.ascii.txt`: overlapping seasons, each kept under its middle month."""
    header = _first_match(rf"seas{_GAP}+yr{_GAP}+total{_GAP}+anom", lines)
    if header is None:
        return []
    numbers = {season: str(month) for month, season in enumerate(_SEASONS, 1)}
    numbered = [numbers.get(line[:3].upper(), line[:3]) + line[3:] for line in lines]
    table = _table(path, numbered, header + 1, len(lines), ["SEAS", "YR", "TOTAL", "ANOM"])
    months = _months_of_rows(table, table.numbers("YR"), table.numbers("SEAS"))
    return [_index("cpc_oni", months, table.numbers("ANOM"), missing=-99.9)]


def _read_ncc(path: Path, lines: list[str]) -> list[ClimateIndex]:
    """A header of column numbers, then rows that start with YYYYMM."""
    header = _first_match(rf"{_GAP}*1({_GAP}+\d{{1,3}})+{_GAP}*$", lines)
    if header is None or _first_match(rf"{_YEAR}[01]\d{_GAP}", lines[header:]) is None:
        return []
    columns = [f"column {number}" for number in re.findall(r"\d+", lines[header])]
    table = _table(path, lines, header + 1, len(lines), ["month", *columns])
    months = _months_of_rows(table, *np.divmod(table.numbers("month"), 100))
    return [
        _index(f"{path.stem}:{column.split()[1]}", months, table.numbers(column), missing=-999)
        for column in columns
    ]


def _first_match(pattern: str, lines: list[str]) -> int | None:
    matches = (re.match(pattern, line, re.IGNORECASE) for line in lines[:60])
    return next((row for row, match in enumerate(matches) if match), None)


def _table(path: Path, lines: list[str], start: int, stop: int, columns: list[str]) -> TextTable:
    """Lines `start` to `stop`. In fixed-width files a wide negative number touches its neighbour."""
    rows = [
        line if re.search(r"[;,|\t]", line) else re.sub(r"(?<=\d)-", " -", line)
        for line in lines[start:stop]
    ]
    # Titles are blanked, not dropped, so that complaints name the file's own lines.
    return table_without_header(path, pa.array([""] * start + rows, pa.string()), columns)


def _months(years: NDArray[np.number], months: NDArray[np.number]) -> pd.PeriodIndex:
    ordinals = (years.astype(int) - 1970) * 12 + months.astype(int) - 1
    return pd.PeriodIndex(ordinals.astype("M8[M]"), freq="M")


def _months_of_rows(
    table: TextTable, years: NDArray[np.float64], months: NDArray[np.float64]
) -> pd.PeriodIndex:
    is_real = np.isin(years, range(1600, 2200)) & np.isin(months, range(1, 13))
    if not is_real.all():
        table.refuse(int(is_real.argmin()), "this is not a year and a month. Correct it.")
    periods = _months(years, months)
    if periods.has_duplicates:
        row = int(periods.duplicated().argmax())
        table.refuse(row, f"{periods[row]} appears twice. Keep one of its rows.")
    return periods


def _index(
    name: str,
    months: pd.PeriodIndex,
    values: NDArray[np.float64],
    missing: float = np.nan,
    says_smoothed: bool = False,
) -> ClimateIndex:
    series = pd.Series(values, months, dtype=float).loc[values != missing].dropna().sort_index()
    # Some files use a second code besides the one they declare. Rainfall can really be -99.
    is_code = series.isin(_MISSING_CODES)
    series = series[~(is_code & (series.abs() > 3 * series[~is_code].abs().max()))]
    family = name.lower().split(":")[0]
    if says_smoothed and family not in _CENTRED_HALF_WIDTH_MONTHS:
        return ClimateIndex(name, series, None)
    delay_months = _SLOW_DELAY_MONTHS.get(family, USUAL_DELAY_MONTHS)
    return ClimateIndex(name, series, delay_months + _CENTRED_HALF_WIDTH_MONTHS.get(family, 0))
