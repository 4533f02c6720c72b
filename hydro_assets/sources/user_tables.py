"""The user's own tables for the study: a grouping of basins, and slowly changing inputs."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.basin_folder import without_fill_values
from hydro_assets.sources.gauge_ids import rows_by_gauge, usgs_key
from hydro_assets.sources.table_files import read_table
from hydro_assets.sources.text_table import column_key

_KEY_COLUMNS = ("gaugeid", "year", "month", "")


def read_grouping(path: Path) -> pd.DataFrame:
    table = read_table(path, "gauge_id")
    rows = pd.DataFrame({name: table.text(name) for name in ("gauge_id", "subgroup")})
    return rows_by_gauge(table, "gauge_id", rows[["subgroup"]]).reset_index(names="gauge_id")


def subgroups_from(rows: pd.DataFrame, gauge_ids: pd.Index, where: Path) -> pd.Series[str]:
    """Each gauge's subgroup from a table that may list other gauges too."""
    if not {"gauge_id", "subgroup"} <= set(rows.columns):
        raise HydroError(f"{where} must give the columns gauge_id and subgroup.")
    rows = rows[["gauge_id", "subgroup"]].dropna().astype("str").query("subgroup != ''")
    rows = rows.assign(gauge_id=rows["gauge_id"].map(usgs_key)).drop_duplicates()
    # `Wet` and `wet` are one subgroup, spelled as it first appears.
    spelling = rows.groupby(rows["subgroup"].str.casefold())["subgroup"].transform("first")
    by_key = rows.assign(subgroup=spelling).drop_duplicates().set_index("gauge_id")["subgroup"]
    keys = gauge_ids.map(usgs_key)
    for faulty, fault in (
        (~keys.isin(by_key.index), "no subgroup"),
        (keys.isin(by_key.index[by_key.index.duplicated()]), "more than one subgroup"),
    ):
        if faulty.any():
            raise HydroError(f"{where} gives {fault} for {listed(gauge_ids[faulty])}. Give one.")
    return by_key.loc[keys].set_axis(gauge_ids)


def read_slow_inputs(path: Path, gauge_ids: Sequence[str]) -> pd.DataFrame:
    """`gauge_id, variable, year, month, value` from a table with a column for each variable.

    A row with no month holds for its whole year; one with no year, for that month of every year.
    """
    table = read_table(path, "gauge_id").without_units()
    if "year" not in table and "month" not in table:
        raise HydroError(f"{path} needs a column `year`, a column `month`, or both.")
    ours = {usgs_key(gauge_id): gauge_id for gauge_id in gauge_ids}
    keys = pd.DataFrame({"gauge_id": table.text("gauge_id").map(usgs_key).map(ours)})
    for name, allowed in (("year", range(1800, 2201)), ("month", range(1, 13))):
        keys[name] = table.numbers(name) if name in table else np.nan
        if (wrong := keys[name].notna() & ~keys[name].isin(allowed)).any():
            table.refuse(int(wrong.argmax()), f"{name} must be from {allowed[0]} to {allowed[-1]}.")
    if (undated := keys["year"].isna() & keys["month"].isna()).any():
        table.refuse(int(undated.argmax()), "give this row a year, a month, or both.")

    variables = []
    for heading in (
        each
        for each in table.headings
        if column_key(each) not in _KEY_COLUMNS and table.holds_numbers(each)
    ):
        name = re.sub(r"[\W_]+", "_", heading.lower()).strip("_")
        values = table.numbers(heading)
        rows = keys.assign(variable=name, value=without_fill_values(values))
        rows = rows.dropna(subset=["gauge_id", "value"]).drop_duplicates()
        if (twice := rows.duplicated(["gauge_id", "year", "month"])).any():
            table.refuse(
                rows.index[int(twice.argmax())], f"a second {heading} for that gauge and time."
            )
        if lacking := sorted(set(gauge_ids) - set(rows["gauge_id"])):
            raise HydroError(
                f"{path} has no {heading} for {listed(lacking)}. Add it, or drop the column."
            )
        if len(rows[["year", "month"]].isna().drop_duplicates()) > 1:
            raise HydroError(f"{path} mixes yearly and monthly rows of {heading}. Use one kind.")
        variables.append(rows)
    if not variables:
        raise HydroError(f"{path} has no column of values.")
    long = pd.concat(variables)[["gauge_id", "variable", "year", "month", "value"]]
    return long.sort_values(list(long.columns), ignore_index=True)
