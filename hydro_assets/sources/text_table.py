"""A user's table as cells of text, read as numbers and days in the ways that people spell them.

It keeps line numbers, so that each complaint can say where.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hydro_assets.errors import HydroError

_MISSING = pa.array(["", "na", "nan", "n/a", "#n/a", "null", "none", "-"])
# A number, perhaps with a slip or a unit. Dates and codes are not.
_LIKE_A_NUMBER = (
    "[(<>]? ?[-+\N{MINUS SIGN}]?[\\d.,' \u00a0\u202f]*\\d[.]?([eE][-+]?\\d+)?[-)]?"
    r"(\s*(%|°\w?|[ckm]?m2?|ft|in|c[fm]s)|\s+[a-zA-Z][\w/²³]{0,5})?"
)
_POINT_OR_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_SURELY_DECIMAL = r"^\s*[-+]?(\d+{mark}(\d\d?|\d{4,})|(0|\d{4,}){mark}\d+)\s*$"
_ROWS_SAMPLED = 200
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y", "%Y-%b-%d", "%Y-%B-%d"),
)
_MONTH_FORMATS = ("%Y-%m", "%Y%m", "%m-%Y", "%b-%Y", "%B-%Y", "%Y-%b")


def column_key(name: str) -> str:
    """Column names match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def spreadsheet_fault(day: str) -> str | None:
    """What a spreadsheet's format has done to the day, if anything."""
    if re.match(r"(\d\d?[-/.]\w+|[A-Za-z]{3})[-/.]\d\d\b", day):
        return f"'{day}' has a year of two digits. Save it with all four."
    if re.fullmatch(r"\d{5}([.,]\d+)?", day):
        return f"'{day}' is a spreadsheet's count of days. Format it as a date."
    return None


@dataclass(frozen=True)
class TextTable:
    path: Path
    headings: list[str]
    cells: pa.Table
    line_numbers: NDArray[np.int64]
    ends_with_line_break: bool
    separator: str = ""

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.cells.column_names

    def refuse(self, row: int, complaint: str) -> NoReturn:
        raise HydroError(f"{self.path}, line {self.line_numbers[row]}: {complaint}")

    def lines_only(self, rows: NDArray[np.intp]) -> TextTable:
        """For complaints about these rows, numbered anew. Its cells are not to be read."""
        return replace(self, line_numbers=self.line_numbers[rows])

    def take(self, rows: NDArray[np.intp]) -> TextTable:
        return replace(self.lines_only(rows), cells=self.cells.take(rows))

    def without_units(self) -> TextTable:
        """Less the first rows, if they hold no number: loggers write units and methods there."""
        rows = self.cells.slice(0, min(2, len(self.cells) - 1))
        has_number = [
            any(re.match(r"\W*\d", each[row].as_py() or "") for each in rows)
            for row in range(len(rows))
        ]
        count = [*has_number, True].index(True)
        return replace(self, cells=self.cells.slice(count), line_numbers=self.line_numbers[count:])

    def _column(self, column: str) -> pa.ChunkedArray:
        count = self.cells.column_names.count(column_key(column))
        if count == 0:
            raise HydroError(f"{self.path} has no column '{column}'. Restore it from the original.")
        if count > 1:
            raise HydroError(
                f"{self.path} has {count} columns named '{column}', case and punctuation apart. "
                "Keep one, or rename the others."
            )
        return pc.utf8_trim_whitespace(self.cells[column_key(column)])

    def text(self, column: str) -> pd.Series[str]:
        values: pd.Series[str] = self._column(column).to_pandas()
        return values

    def holds_numbers(self, column: str) -> bool:
        """Most cells decide, so that a slip in a cell is an error and does not drop the column."""
        text = self.text(column)
        filled = text[~text.str.lower().isin(_MISSING.to_pylist())]
        return bool(len(filled) and filled.str.fullmatch(_LIKE_A_NUMBER).mean() > 0.5)

    def numbers(self, column: str, blank: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """NaN for what is missing, and in the rows that `blank` marks."""
        cells = self._column(column)
        if blank is not None:
            cells = pc.if_else(blank, "", cells)
        try:
            numbers = np.array(pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            numbers = self._typed_numbers(column, cells)
        self._check_points(column, cells, numbers)
        if np.isinf(numbers).any():
            self.refuse(int(np.isinf(numbers).argmax()), f"{column} is infinite. Correct it.")
        return numbers

    def _typed_numbers(self, column: str, cells: pa.ChunkedArray) -> NDArray[np.float64]:
        """Numbers among words for missing, with decimal commas or with thousands marks."""
        typed = pc.if_else(pc.is_in(pc.utf8_lower(cells), _MISSING), "nan", cells).to_pandas()
        text = typed.str.replace("\N{MINUS SIGN}", "-")
        text = text.str.replace("(\\d)[ \u00a0\u202f'](\\d{3})", r"\1\2", regex=True)
        with_comma = text.str.contains(",")
        grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
        if (with_comma & ~grouped).any():
            text = text.str.replace(r"\.(\d{3})(?=(\.\d{3})*,)", r"\1", regex=True)
            if (mixed := text.str.match(_POINT_OR_THOUSANDS)).any():
                self._refuse_ambiguous(column, typed, mixed)
            text = text.str.replace(",", ".")
        elif with_comma.any():
            if not (text.str.contains(r"\.").any() or self._commas_mark_thousands):
                self._refuse_ambiguous(column, typed, with_comma)
            text = text.str.replace(",", "")
        unreadable = pd.to_numeric(text, errors="coerce").isna() & (text != "nan")
        if unreadable.any():
            row = int(unreadable.argmax())
            self.refuse(row, f"{column} is '{typed[row]}', not a number. Correct it.")
        return np.array(text, dtype=np.float64)

    def _check_points(
        self, column: str, cells: pa.ChunkedArray, numbers: NDArray[np.float64]
    ) -> None:
        """Where every point is as in 1.234, the rest of the file must not suggest thousands."""
        if self._has_decimal_points and not self._has_decimal_commas:
            return
        has_point = np.asarray(pc.match_substring(cells, "."))
        is_doubtful = np.asarray(pc.match_substring_regex(cells, _POINT_OR_THOUSANDS))
        if not has_point.any() or (has_point != is_doubtful).any():
            return
        # Among flows such as 950, 1.087 is sooner a thousand than one.
        wholes = numbers[~has_point & (numbers > 0)]
        are_larger = wholes.size and np.median(wholes) > 30 * np.median(np.abs(numbers[has_point]))
        if self._has_decimal_commas or self.separator == ";" or are_larger:
            self._refuse_ambiguous(column, cells.to_pandas(), pd.Series(is_doubtful))

    def _any_cell(self, pattern: str, row_count: int | None = None) -> bool:
        columns = self.cells.slice(0, row_count)
        chunks = [chunk.cast(pa.string()) for each in columns for chunk in each.chunks]
        every = pa.chunked_array(chunks, pa.string())
        return bool(pc.any(pc.match_substring_regex(every, pattern)).as_py())

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return self._any_cell(_SURELY_DECIMAL.replace("{mark}", ","), _ROWS_SAMPLED)

    @cached_property
    def _has_decimal_points(self) -> bool:
        return self._any_cell(_SURELY_DECIMAL.replace("{mark}", r"\."), _ROWS_SAMPLED)

    @cached_property
    def _commas_mark_thousands(self) -> bool:
        """Settled by a CSV's decimal points in another column, or by one number past a million."""
        if self.separator == "," and self._has_decimal_points and not self._has_decimal_commas:
            return True
        return self._any_cell(r"^\s*[-+]?[1-9]\d{0,2}(,\d{3}){2,}(\.\d*)?\s*$")

    def _refuse_ambiguous(self, column: str, typed: pd.Series, where: pd.Series) -> NoReturn:
        row = int(where.argmax())
        self.refuse(
            row,
            f"{column} is '{typed[row]}', whose mark could be for decimals or for thousands. "
            "Save the file with commas between columns, decimal points and no thousands marks.",
        )

    def dates(self, column: str) -> pd.DatetimeIndex:
        """Days in any one spelling that the column as a whole leaves no doubt about."""
        cells = self._column(column)
        try:
            return pd.DatetimeIndex(np.array(cells.cast(pa.date32()), dtype="M8[s]"))
        except pa.ArrowInvalid:
            return self.days_in(cells.to_pandas())

    def days_in(self, typed: pd.Series[str], months_too: bool = False) -> pd.DatetimeIndex:
        """`typed` follows the rows. With `months_too`, a month stands for its first day."""
        codes, distinct = pd.factorize(typed)
        text = distinct.str.replace(
            r"[ T](0?0|12):00(:00(\.0+)?)?( ?AM|Z|\+00:?00)?$", "", regex=True
        )
        text = text.str.replace(r"[-/., ]+", "-", regex=True)
        are_months = months_too and text.str.fullmatch(r"\d{6}|\w+-\d{4}|\d{4}-\w+").mean() > 0.5
        forms = _MONTH_FORMATS if are_months else _DATE_FORMATS
        readings = [pd.to_datetime(text, format=form, errors="coerce")[codes] for form in forms]
        best = max(readings, key=lambda days: (len(days.dropna()), (days.day == 1).all()))
        if best.isna().any():
            row = int(best.isna().argmax())
            usual = f"cannot read '{typed[row]}' as a day. Write it like 1999-10-31."
            self.refuse(row, spreadsheet_fault(typed[row]) or usual)
        is_monthly = months_too and len(distinct) > 12 and (best.day == 1).all()
        for other in () if is_monthly else readings:
            if other.notna().all() and (other != best).any():
                row = int((other != best).argmax())
                self.refuse(row, f"'{typed[row]}' may be day or month first. Use 1999-10-31.")
        return pd.DatetimeIndex(best).as_unit("s")

    def dates_from_parts(self, year: str, month: str, day: str) -> pd.DatetimeIndex:
        parts = np.array([self.numbers(column) for column in (year, month, day)])
        years, months, days = np.nan_to_num(parts).clip(0, 9999).astype(int)
        month_starts = ((years - 1970) * 12 + months - 1).astype("M8[M]")
        dates = month_starts.astype("M8[D]") + (days - 1).astype("m8[D]")
        real = (dates.astype("M8[M]") == month_starts) & (months >= 1) & (months <= 12)
        if not (real := real & (parts % 1 == 0).all(axis=0)).all():
            row = int(real.argmin())
            self.refuse(row, f"{years[row]}-{months[row]}-{days[row]} is not a day. Correct it.")
        return pd.DatetimeIndex(dates.astype("M8[s]"))
