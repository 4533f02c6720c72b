"""A user's table a block of rows at a time, so that its length does not decide the memory used."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from hydro_assets.errors import HydroError
from hydro_assets.sources.table_files import Lines, read_lines, table_under_header, top_lines
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.text_files import decoded

BLOCK_BYTES = 24 * 2**20


class _TypedTable(TextTable):
    """Parquet's numbers need not pass through text."""

    def _column(self, column: str) -> pa.ChunkedArray:
        return self.cells[column_key(column)].cast(pa.string()).fill_null("")

    def numbers(self, column: str, blank: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        cells = self.cells[column_key(column)]
        if (
            pa.types.is_floating(cells.type)
            and not np.isinf(values := np.array(cells, float)).any()
        ):
            return values
        return super().numbers(column, blank)


def table_blocks(path: Path, likely_headings: Sequence[str]) -> Iterator[TextTable]:
    """The header is the line with a likely heading, or else the first with several columns."""
    if path.suffix.lower() == ".parquet":
        yield from _parquet_blocks(path)
    elif path.is_file() and path.stat().st_size > BLOCK_BYTES:
        yield from _text_blocks(path, likely_headings)
    else:
        yield _headed(path, read_lines(path), likely_headings)[0]


def _headed(path: Path, lines: Lines, likely_headings: Sequence[str]) -> tuple[TextTable, str]:
    top = [line for _, line in top_lines(lines)]
    rows = [re.findall(r'[^\t;,|"]+', line) for line in top]
    widest, letters = max(map(len, rows), default=0), column_key("".join(top))
    first_cells = [row[0] for row in rows if len(row) >= max(2, widest / 2)][:1]
    for heading in (*likely_headings, *first_cells):
        if column_key(heading) in letters and (table := table_under_header(path, lines, heading)):
            return table.without_units(), heading
    raise HydroError(f"{path} is not a table with a header. It needs ids and columns of numbers.")


def _text_blocks(path: Path, likely_headings: Sequence[str]) -> Iterator[TextTable]:
    with path.open("rb") as file:
        lines = _decoded(path, file.read(BLOCK_BYTES // 6) + file.readline())
        first, heading = _headed(path, pa.array(lines), likely_headings)
        yield first
        header, lines_passed = lines[: first.line_numbers[0] - 1], len(lines)
        while block := file.read(BLOCK_BYTES) + file.readline():
            line_count = block.count(b"\n") + (not block.endswith(b"\n"))
            cells = _plain_cells(block, first, max(",;\t|", key="".join(header).count))
            if cells and len(cells) == line_count:
                numbers = lines_passed + 1 + np.arange(line_count)
                yield replace(first, cells=cells, line_numbers=numbers)
            elif block.strip(b' \t\r\n,;|"'):
                # Blank lines stand for those passed, so that complaints name the file's own line.
                passed = [""] * (lines_passed - len(header))
                yield _headed(path, pa.array(header + passed + _decoded(path, block)), [heading])[0]
            lines_passed += line_count


def _decoded(path: Path, block: bytes) -> list[str]:
    if b"\0" in block:  # UTF-16 cannot be cut at the byte of a line's end
        raise HydroError(f"{path} is not text in UTF-8. Save it so, or as Parquet.")
    return decoded(path, block).removesuffix("\n").split("\n")


def _plain_cells(block: bytes, like: TextTable, separator: str) -> pa.Table | None:
    """Several times as fast as the forgiving reader, for rows that need no forgiving."""
    names = like.cells.column_names
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return None if pc.any(pc.match_substring_regex(cells[0], "^(#|$)")).as_py() else cells


def _parquet_blocks(path: Path) -> Iterator[TextTable]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**18) as file:
            headings = [field.name for field in file.schema_arrow if not field.type.num_fields]
            headings = [each for each in headings if not each.startswith("__index_level")]
            if not (headings and file.metadata.num_rows):
                raise HydroError(f"{path} has no rows.")
            keys, rows_passed = [column_key(heading) for heading in headings], 0
            row_count = min(BLOCK_BYTES // (8 * len(headings)), 50_000)
            for batch in file.iter_batches(row_count, columns=headings, use_threads=False):
                numbers = np.arange(len(batch)) + rows_passed + 1
                yield _TypedTable(path, headings, pa.table(batch.columns, keys), numbers, True)
                rows_passed += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise HydroError(f"{path} is not a whole Parquet table: {error}") from None
