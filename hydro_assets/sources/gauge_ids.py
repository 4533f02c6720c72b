"""Gauge ids as people type them, matched to ids as their publisher writes them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.table_files import read_lines, table_under_header
from hydro_assets.sources.text_table import TextTable, column_key

ID_COLUMNS = ("gauge_id", "staid", "site_no", "gage_id", "station_id", "gauge", "basin", "id")


def id_key(gauge_id: str) -> str:
    """The same for spellings of one id: any case, with or without its leading zeros."""
    text = gauge_id.strip(" \t\u00a0\"'=").lower()
    return re.sub(r"^(usgs[-_ ]?)?0*|(?<=\d)\.0+$", "", text)


def ids_in(table: TextTable, column: str) -> pd.Series[str]:
    """Without what spreadsheets put around an id or after it. Any other `=` is part of it."""
    typed = table.text(column)
    codes, distinct = pd.factorize(typed)
    ids = distinct.str.replace(r"""^(?:=?"(.*)"|'(.*)|=(\d+))$""", r"\1\2\3", regex=True)
    ids = ids.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    if (is_empty := np.asarray(ids == "")[codes]).any():
        table.refuse(int(is_empty.argmax()), f"{column} is empty. Give the row an id.")
    if (is_rounded := np.asarray(ids.str.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+"))[codes]).any():
        table.refuse(
            row := int(is_rounded.argmax()),
            f"{column} is '{typed[row]}', a long id that a spreadsheet has rounded. "
            "Restore it, and format the column as text.",
        )
    return pd.Series(ids[codes], dtype="str")


def usgs_key(gauge_id: str) -> str:
    """`id_key` of the USGS number, also for the Caravan sets that hold USGS gauges."""
    return id_key(re.sub(r"^(camels|hysets)_", "", gauge_id))


def usgs_number(gauge_id: str) -> str:
    """As USGS writes it: eight digits or more. A longer number keeps the zeros that it was given."""
    digits = re.sub(r"(?i)^(usgs|camels|hysets)[-_ ]?|\.0+$", "", gauge_id.strip(" \t\u00a0\"'="))
    if not re.fullmatch(r"[0-9]{7,15}", digits):
        raise HydroError(f"'{gauge_id}' is not a USGS site number, which has 8 to 15 digits.")
    return digits.zfill(8)


def rows_by_gauge(table: TextTable, id_column: str, values: pd.DataFrame) -> pd.DataFrame:
    """`values`, which follow the table's rows, indexed by `id_key` with each gauge once."""
    keys = table.text(id_column).map(id_key)
    distinct = ~values.assign(key=keys).duplicated()
    if (conflicts := keys[distinct].duplicated()).any():
        row = conflicts.index[int(conflicts.argmax())]
        table.refuse(row, f"gauge {table.text(id_column)[row]} has a second, other row. Keep one.")
    return values[distinct].set_axis(pd.Index(keys[distinct]))


def read_gauge_list(path: Path) -> list[str]:
    """Ids from a column of a table, or from a plain list with optional comments and names."""
    lines = read_lines(path)
    for column in ID_COLUMNS:
        if table := table_under_header(path, lines, column):
            return [gauge_id for gauge_id in table.text(column) if gauge_id]

    gauge_ids: list[str] = []
    is_under_heading = False
    for number, line in enumerate(lines.to_pylist(), start=1):
        words = re.findall(r"[^\s,;|\"'=\x1a]+", re.sub(r"(?i)#.*|usgs[-_ ]?", "", line))
        looks_like_id = [bool(re.fullmatch(r"\d{5,}(\.0+)?|[A-Za-z]+_\w*\d\w*", w)) for w in words]
        if words and looks_like_id[0]:
            gauge_ids += words[: [*looks_like_id, False].index(False)]
        elif column_key("".join(words)) in map(column_key, ID_COLUMNS) and not gauge_ids:
            is_under_heading = True
        elif words and is_under_heading:
            gauge_ids.append(line.partition("#")[0].strip(" \t,;"))
        elif words and gauge_ids:
            raise HydroError(f"{path}, line {number}: '{line.strip()}' is not a gauge id.")
        elif len(words) == 1:
            # Above the first id, words are a title; a lone word with a digit is a mistyped id.
            gauge_ids += [word for word in words if re.match(r"\w?\d", word)]
    if not gauge_ids:
        raise HydroError(f"{path} lists no gauges. Write gauge_id, and one id on each line below.")
    return gauge_ids


def match_gauges(typed_ids: Iterable[str], known_ids: Sequence[str], where: str) -> list[str]:
    """The known ids that the typed ones mean. `where` starts the message if one is unknown."""
    meanings: dict[str, set[str]] = defaultdict(set)
    for known in known_ids:
        for spelling in (known, known.rpartition("_")[2]):
            meanings[id_key(spelling)].add(known)

    matched, unknown = set(), []
    for typed in typed_ids:
        found = meanings[id_key(typed)]
        found = found & {typed} or found
        if len(found) > 1:
            raise HydroError(f"{where}: gauge {typed} could be {listed(sorted(found))}. Say which.")
        matched |= found
        unknown += [] if found else [typed]
    if unknown:
        raise HydroError(
            f"{where}: unknown gauge {listed(unknown)}, with no file in the source folder. "
            "Correct the id, restore its files or take it off the list."
        )
    return sorted(matched)
