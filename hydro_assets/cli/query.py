"""`hydro sql`: a table on a terminal, and CSV in a pipe."""

import csv
import re
import shutil
import sys
import tempfile
from pathlib import Path

import click
import duckdb

from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.status import is_behind
from hydro_assets.errors import HydroError, suggestion
from hydro_assets.project.project import Project
from hydro_assets.reports.export import FORMULA, inert
from hydro_assets.store import record
from hydro_assets.store.sql import database

_LIST_TABLES = "SELECT name, array_to_string(column_names, ', ') AS columns FROM (SHOW ALL TABLES)"
_LOOKS_AT_THE_CATALOGUE = r"(?i)\b(show|information_schema|duckdb_\w+)\b"


def print_query(project: Project, query: str | None) -> None:
    query = query or _LIST_TABLES
    pipeline = Pipeline(project)
    wants_all = re.search(_LOOKS_AT_THE_CATALOGUE, query)
    words = set(re.findall(r"\w+", query.lower()))
    forecasts = record.issued(pipeline.store) if wants_all or words & set(record.TABLES) else []
    tables = record.table_files(pipeline.store, forecasts) if forecasts else {}
    words |= {"observations"} if words & set(record.VIEWS[1:]) else set()
    for step in pipeline.steps.values():
        if step.table and (wants_all or step.table in words):
            if manifests := pipeline.published(step):
                tables.setdefault(step.table, []).extend(
                    pipeline.store.parquet_addresses(manifests)
                )
            if step.table in tables and not wants_all and is_behind(pipeline, step):
                click.echo(f"Note: {step.table} may be out of date. See `hydro status`.", err=True)

    with database(tables, context="The query failed") as connection:
        if forecasts:
            record.add_views(connection, forecasts, "observations" in tables)
        try:
            rows = connection.sql(query)
        except duckdb.CatalogException as error:
            if missing := re.search(r"Table with name \"?(\w+)", str(error)):
                raise _no_such_table(pipeline, missing[1].lower()) from None
            raise
        if rows is None:  # a statement such as COPY
            return
        if sys.stdout.isatty():
            rows.show(max_rows=200, null_value="")
        else:
            _print_csv(rows)


def _no_such_table(pipeline: Pipeline, name: str) -> HydroError:
    known = [step.table for step in pipeline.steps.values() if step.table] + list(record.TABLES)
    if name in known:
        return HydroError(f"The table {name} is not made yet. Make it with `hydro run`.")
    return HydroError(f"There is no table '{name}'. {suggestion(name, known)}")


def _print_csv(rows: duckdb.DuckDBPyRelation) -> None:
    cells = [
        f"regexp_replace(#{number}, '{FORMULA}', '''\\0')" if kind.id == "varchar" else f"#{number}"
        for number, kind in enumerate(rows.types, start=1)
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        escaped = rows.query("result", f"SELECT {', '.join(cells)} FROM result")
        assert escaped is not None
        escaped.to_csv(str(path), header=False)
        csv.writer(sys.stdout, lineterminator="\n").writerow(map(inert, rows.columns))
        with path.open(encoding="utf-8") as text:
            shutil.copyfileobj(text, sys.stdout)
