"""Finds the table in a user's file, however it was saved: its header, separator and rows."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.text_files import read_bytes, read_text

type Lines = pa.StringArray
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
_SEPARATORS = ("\t", ";", ",", "|", " ")
_MOST_TITLE_LINES, _MOST_COMMENT_LINES = 60, 2000
# A spreadsheet's error, such as #N/A, and a name, such as #2 Dam, start a row and not a comment.
_NO_COMMENT = r"^#(N/A|[A-Z/0]+[!?]|\d{1,3} +[A-Za-z])"
_TOTALS = r'(?i)"?((grand )?totals?|sum|mean|average):?"? *[\t;,|]'


def read_lines(path: Path) -> Lines:
    return pc.split_pattern(pa.array([read_text(path)]), "\n").flatten()


def read_table(path: Path, header_has: str) -> TextTable:
    """A table whose header is the first line to name the column `header_has`."""
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    lines = read_lines(path)
    table = table_under_header(path, lines, header_has)
    if table is None:
        raise HydroError(
            f"{path} has no header with a column '{header_has}'"
            f"{'' if len(_rows_with_values(lines)) else ': the file is empty'}. Restore it from the original."
        )
    return table


def read_table_with(path: Path, is_wanted: Callable[[str], bool], name: str) -> TextTable:
    """A table whose header is the first line with a heading that is wanted, as `name` would be."""
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    lines = read_lines(path)
    rows = [_fields(line, mark) for _, line in top_lines(lines) for mark in _SEPARATORS]
    for heading in dict.fromkeys(each for row in rows for each in row if is_wanted(each)):
        if table := table_under_header(path, lines, heading):
            return table
    worded = [row for row in rows if len(row) > 1 and re.search(r"(?i)date|time|month", str(row))]
    worded += [row for row in rows if sum(bool(re.match(r"[^\W\d]", each)) for each in row) > 1]
    hint = suggestion(name, worded[0]) if worded else "It needs a header, with a column of times."
    raise HydroError(f"{path} has no column '{name}'. {hint}")


def _read_parquet(path: Path) -> TextTable:
    """As text, so that it passes the same checks. Its rows count as lines."""
    try:
        table = pq.read_table(pa.BufferReader(read_bytes(path)))
        headings = [name for name in table.column_names if not name.startswith("__index_level")]
        cells = [table[name].cast(pa.string()).fill_null("") for name in headings]
    except (pa.ArrowException, OSError, KeyError) as error:
        raise HydroError(f"{path} is not a whole Parquet table of plain columns: {error}") from None
    if not len(table):
        raise HydroError(f"{path} has no rows.")
    names = [column_key(heading) for heading in headings]
    return TextTable(path, headings, pa.table(cells, names), np.arange(len(table)) + 1, True)


def table_under_header(
    path: Path, lines: Lines, header_has: str, start: int = 0
) -> TextTable | None:
    top = [(start + index, line) for index, line in top_lines(lines[start:])]
    for (index, line), (_, below) in zip(top, top[1:] + top[-1:], strict=True):
        for separator in _SEPARATORS:
            names = [column_key(name) for name in _fields(line, separator)]
            # A title can hold the word too, but the line below it is split otherwise.
            is_title = separator == " " and len(_fields(below, separator)) != len(names)
            if column_key(header_has) in names and len(names) > 1 and not is_title:
                return _parse(path, lines, index + 1, separator, _fields(line, separator))
    return None


def table_without_header(path: Path, lines: Lines, columns: Sequence[str]) -> TextTable:
    """A table of known columns that starts at the first line to begin with two numbers."""
    for index, line in top_lines(lines):
        for separator in _SEPARATORS:
            fields = _fields(line, separator)
            if len(fields) > 2 and all(re.fullmatch(r"-?[\d.]+(,\d+)?", f) for f in fields[:2]):
                return _parse(path, lines, index, separator, list(columns))
    raise HydroError(
        f"{path} has no rows of the form '{' '.join(columns)}': it is empty, cut short or in "
        "another format. Restore it from the original."
    )


def _rows_with_values(lines: Lines) -> NDArray[np.int64]:
    """The indices of the lines that are neither blank nor comments."""
    is_filled = pc.not_equal(pc.ascii_ltrim(lines, ' \t,;|"\x1a'), "")
    is_comment = pc.starts_with(lines, "#")
    if pc.any(is_comment).as_py():
        is_comment = pc.and_not(is_comment, pc.match_substring_regex(lines, _NO_COMMENT))
    return np.flatnonzero(pc.and_not(is_filled, is_comment))


def top_lines(lines: Lines) -> list[tuple[int, str]]:
    """Where a header may be, with their indices."""
    indices = _rows_with_values(lines[:_MOST_COMMENT_LINES])[:_MOST_TITLE_LINES]
    return [(int(index), lines[index].as_py()) for index in indices]


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.replace('"', "").split()
    return [field.strip() for field in next(csv.reader([line[:100_000]], delimiter=separator), [])]


def _parse(path: Path, lines: Lines, start: int, separator: str, headings: list[str]) -> TextTable:
    names = [column_key(heading) for heading in headings]
    kept = start + _rows_with_values(lines[start:])
    if kept.size > 1 and re.match(_TOTALS, lines[kept[-1]].as_py()):
        kept = kept[:-1]
    if not kept.size:
        raise HydroError(f"{path} has no rows below its header. Restore it from the original.")
    rows = lines.take(kept)
    if separator == " " or (separator == "\t" and rows[0].as_py().count("\t") < len(names) - 1):
        words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows))
        separator, rows = "\t", pc.binary_join(words, "\t")
    cells, ragged = _split(rows, names, separator)
    if any(row.actual_columns > len(names) for row in ragged):  # spreadsheets pad with empty cells
        texts = rows.to_pylist()
        for row in ragged:
            padding = separator * (row.actual_columns - len(names))
            texts[row.number - 1] = texts[row.number - 1].removesuffix(padding)
        cells, ragged = _split(pa.array(texts), names, separator)
    ends_with_line_break = bool(kept[-1] < len(lines) - 1)
    if len(cells) + len(ragged) < len(rows):  # a quoted cell runs over several lines
        quote_counts = np.asarray(pc.count_substring(rows, '"'))
        kept = kept[(quote_counts.cumsum() - quote_counts) % 2 == 0]
        if quote_counts.sum() % 2 or len(cells) + len(ragged) != len(kept):
            raise HydroError(f"{path} has a quotation mark that is not closed. Close it.")
    table = TextTable(path, headings, cells, kept + 1, ends_with_line_break, separator)
    if ragged:
        row, found = (ragged[0].number or 1) - 1, ragged[0].actual_columns
        is_cut = row == len(kept) - 1 and found < len(names)
        table.refuse(
            row,
            f"{found} values where {len(names)} are expected. "
            + ("The file looks truncated: fetch it again." if is_cut else "Correct the line."),
        )
    return table


def _split(
    rows: Lines, names: list[str], separator: str
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The cells, less the rows that have too many or too few."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def note_ragged(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    body = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0].as_buffer()
    body = body.to_pybytes() + b"\n"
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(body) + 1),
        pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=note_ragged),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return cells, ragged
