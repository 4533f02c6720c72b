"""Catchment descriptors: one table with a row a catchment, or a folder of them such as GAGES-II."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.quality.catchment_columns import AREA, CENTROID, LABELS, OUTLET
from hydro_assets.sources import gages2
from hydro_assets.sources.basin_folder import find_files
from hydro_assets.sources.descriptor_headings import ID_HEADINGS, roles_among, why_no_predictor
from hydro_assets.sources.gauge_ids import ids_in, usgs_key
from hydro_assets.sources.table_blocks import table_blocks
from hydro_assets.sources.table_files import TABLE_SUFFIXES
from hydro_assets.sources.text_table import TextTable, column_key

MOST_CATCHMENTS, MOST_COLUMNS = 5_000_000, 1000
_FILL_VALUES = (-999, -9999, -99999)
_ROWS_SAMPLED = 200
_MOST_DEGREES = dict(zip([*OUTLET, *CENTROID], [90, 360] * 2, strict=True))


@dataclass(frozen=True)
class Choices:
    """The user's word on headings. `roles` is keyed by the names in `quality.catchment_columns`."""

    roles: Mapping[str, str] = field(default_factory=dict)
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()


def descriptor_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = gages2.descriptor_files(path) or [
        file
        for file in (*find_files(path, "*"), *find_files(path, "*/*"))
        if file.suffix.lower() in TABLE_SUFFIXES
        and not file.name.lower().startswith(("readme", "licen"))
    ]
    if not files:
        raise HydroError(f"{path} holds no tables of descriptors. Name a CSV or Parquet file.")
    return files


class DescriptorTable:
    """`headings` maps our name for each column to the user's; `left_out`, a heading to the reason.

    Catchments that are among `gauge_ids` take those ids' spelling. With `like`, the `headings` of
    another table, only its columns are read. The rows can be read once.
    """

    def __init__(
        self,
        path: Path,
        gauge_ids: Sequence[str] = (),
        choices: Choices | None = None,
        like: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self._spellings = {usgs_key(gauge_id): gauge_id for gauge_id in gauge_ids}
        self._streams = [table_blocks(file, ID_HEADINGS) for file in descriptor_files(path)]
        self._firsts = [next(stream) for stream in self._streams]
        self._id_headings = [self._id_heading(table) for table in self._firsts]
        holders = {
            heading: table
            for table, id_heading in zip(self._firsts, self._id_headings, strict=True)
            for heading in table.headings
            if heading != id_heading
        }
        if len(holders) > MOST_COLUMNS:
            raise HydroError(f"{path} has over {MOST_COLUMNS:,} columns. Keep the descriptors.")
        self.left_out: dict[str, str] = {}
        self.headings = (
            self._matched(list(holders), like)
            if like
            else self._chosen(holders, choices or Choices())
        )
        if not self.headings.keys() - set(LABELS):
            raise HydroError(f"{path} has no column of numbers that can serve as a descriptor.")

    def _id_heading(self, table: TextTable) -> str:
        """The likely column that holds the most gauges."""

        def gauge_count(heading: str) -> int:
            ids = table.text(heading)[:20_000].drop_duplicates()
            return int(ids.map(usgs_key).isin(self._spellings).sum())

        by_key = {column_key(heading): heading for heading in table.headings}
        likely = [by_key[key] for key in map(column_key, ID_HEADINGS) if key in by_key]
        likely = likely or [each for each in table.headings if each][:4]
        return max(likely, key=gauge_count) if self._spellings and likely[1:] else likely[0]

    def _chosen(self, holders: Mapping[str, TextTable], choices: Choices) -> dict[str, str]:
        by_key = {column_key(heading): heading for heading in holders}

        def found(typed: str) -> str:
            if column_key(typed) not in by_key:
                raise HydroError(
                    f"{self.path} has no column '{typed}', which hydro.toml names. "
                    + suggestion(typed, holders)
                )
            return by_key[column_key(typed)]

        included, excluded = (set(map(found, each)) for each in (choices.include, choices.exclude))
        headings = roles_among([each for each in holders if each not in excluded])
        headings |= {role: found(typed) for role, typed in choices.roles.items()}
        for heading in (each for each in by_key.values() if each not in headings.values()):
            if heading in excluded or heading in headings:
                self.left_out[heading] = "excluded in hydro.toml"
            elif heading in included:
                headings[heading] = heading
            elif not _holds_numbers(holders[heading], heading):
                self.left_out[heading] = "text or empty"
            elif reason := why_no_predictor(heading):
                self.left_out[heading] = reason
            else:
                headings[heading] = heading
        return headings

    def _matched(self, ours: list[str], theirs: Mapping[str, str]) -> dict[str, str]:
        by_key = {column_key(heading): heading for heading in ours}
        if AREA in theirs and column_key(theirs[AREA]) not in by_key:
            raise HydroError(
                f"{self.path} has no column '{theirs[AREA]}'. Give the catchments' areas under that "
                "heading, and in the unit that the gauges' table uses."
            )
        return {role: each for role, each in roles_among(ours).items() if role in theirs} | {
            name: by_key[key]
            for name, each in theirs.items()
            if (key := column_key(each)) in by_key
        }

    def gauges(self) -> pd.DataFrame:
        return pd.concat(self.blocks(only_gauges=True)).sort_index()

    def blocks(self, only_gauges: bool = False) -> Iterator[pd.DataFrame]:
        """Indexed by `catchment_id`. A single table comes in blocks, and a folder all at once."""
        tables = zip(self._firsts, self._streams, self._id_headings, strict=True)
        files = [
            self._frames(chain([first], rest), ids, only_gauges) for first, rest, ids in tables
        ]
        if len(files) == 1:
            yield from files[0]
            return
        joined = pd.DataFrame()
        for table in map(pd.concat, files):
            is_new = joined.columns.intersection(table.columns).empty
            joined = joined.join(table, how="outer") if is_new else joined.combine_first(table)
        labels = dict.fromkeys(joined.columns.intersection(list(LABELS)), "")
        yield joined[list(self.headings)].fillna(labels).rename_axis("catchment_id")

    def _frames(
        self, tables: Iterator[TextTable], id_heading: str, only_gauges: bool
    ) -> Iterator[pd.DataFrame]:
        seen: set[str] = set()
        for table in tables:
            ids = self._ids(table, id_heading)
            if only_gauges:
                rows = np.flatnonzero(ids.isin(self._spellings.values()))
                table, ids = table.take(rows), ids[rows]
            frame = self._values(table).set_axis(ids)
            # A row that is repeated whole, as where two lists were joined, says nothing new.
            is_repeat = frame.reset_index().duplicated() if ids.has_duplicates else False
            kept = np.flatnonzero(~np.broadcast_to(is_repeat, len(ids)))
            for row, each in zip(kept.tolist(), ids[kept].tolist(), strict=True):
                if each in seen:
                    table.refuse(row, f"catchment {each} has a row further up too. Keep one.")
                seen.add(each)
            if len(seen) > MOST_CATCHMENTS:
                raise HydroError(f"{table.path} has over {MOST_CATCHMENTS:,} rows. Split it.")
            yield frame.iloc[kept]

    def _ids(self, table: TextTable, heading: str) -> pd.Index:
        ids = ids_in(table, heading)
        if column_key(heading) in ("staid", "siteno"):  # USGS's, which a spreadsheet shortens
            ids = ids.mask(ids.str.fullmatch(r"\d{7}"), "0" + ids)
        if self._spellings:
            ids = pd.Series([self._spellings.get(usgs_key(each), each) for each in ids.tolist()])
        return pd.Index(ids, dtype="str", name="catchment_id")

    def _values(self, table: TextTable) -> pd.DataFrame:
        present = set(table.cells.column_names)
        columns: dict[str, Any] = {}
        for name, heading in self.headings.items():
            if column_key(heading) not in present:
                continue
            if name in LABELS:
                columns[name] = table.text(heading).str.replace(r"^(\d)$", r"0\1", regex=True).array
                continue
            values = table.numbers(heading)
            values = np.where(np.isin(values, _FILL_VALUES), np.nan, values)
            if (wrong := np.abs(values) > _MOST_DEGREES.get(name, 1e30)).any():
                needed = "in decimal degrees" if name in _MOST_DEGREES else "under 1e30"
                table.refuse(int(wrong.argmax()), f"{heading} must be {needed}. Correct it.")
            columns[name] = values
        return pd.DataFrame(columns, pd.RangeIndex(len(table.cells)))


def _holds_numbers(table: TextTable, heading: str) -> bool:
    sample = np.unique(np.linspace(0, len(table.cells) - 1, _ROWS_SAMPLED).astype(int))
    return table.take(sample).holds_numbers(heading)
