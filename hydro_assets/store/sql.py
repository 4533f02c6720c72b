"""SQL models, and queries over current Parquet versions in an in-memory DuckDB."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from hydro_assets.errors import HydroError
from hydro_assets.text_files import read_text

if TYPE_CHECKING:
    import duckdb

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the models inside the package; a checkout keeps them beside it.
BUILT_IN_MODELS = next(
    folder for parent in (_PACKAGE, _PACKAGE.parent) if (folder := parent / "dbt_like_sql").is_dir()
)


@dataclass(frozen=True)
class SqlModel:
    """One SELECT in one file. A model that cannot be used carries its `fault`."""

    path: Path
    text: str
    tables: tuple[str, ...] = ()
    ordered: bool = False
    fault: str | None = None

    @property
    def name(self) -> str:
        return re.sub(r"\W", "_", self.path.stem.lower(), flags=re.ASCII)

    @property
    def description(self) -> str:
        comment = re.match(r"(\s*--.*\n)*", self.text)
        assert comment
        return " ".join(comment.group().replace("--", " ").split()) or f"SQL model {self.path.name}"


def read_models(folder: Path) -> list[SqlModel]:
    return [read_model(path) for path in sorted(folder.glob("**/[!.]*.[sS][qQ][lL]"))]


def read_model(path: Path) -> SqlModel:
    try:
        text = read_text(path)
    except HydroError:
        return SqlModel(path, "", fault="cannot be read as text. Save it in UTF-8.")
    try:
        parsed = sqlglot.parse(text, dialect="duckdb")
    except SqlglotError as error:
        plain = re.sub(r"\x1b\[\d+m", "", str(error))
        return SqlModel(path, text, fault=f"is not valid SQL: {plain}")
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Pivot):
        return SqlModel(path, text, fault="must hold exactly one SELECT.")
    query = statements[0]
    return SqlModel(path, text, _tables_read_by(query), ordered=bool(query.args.get("order")))


def _tables_read_by(query: exp.Expr) -> tuple[str, ...]:
    def names_in(part: exp.Expr) -> set[str]:
        return {table.name.lower() for table in part.find_all(exp.Table) if table.name}

    # A common table expression is no input, unless it stands in for a table of the same name.
    local = {
        cte.alias.lower()
        for cte in query.find_all(exp.CTE)
        if cte.alias.lower() not in names_in(cte)
        or (cte.parent and cte.parent.args.get("recursive"))
    }
    return tuple(sorted(names_in(query) - local))


@contextmanager
def database(
    tables: Mapping[str, Sequence[str]], context: str
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with a view of each table's files. SQL errors start with `context`."""
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        for name, addresses in tables.items():
            files = connection.read_parquet(
                list(addresses), hive_partitioning=False, union_by_name=True
            )
            files.create_view(name)
        try:
            yield connection
        except duckdb.Error as error:
            raise HydroError(f"{context}: {error}") from None


def run_model(model: SqlModel, tables: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The model's rows, the same on every run over the same versions."""
    with database(tables, context=str(model.path)) as connection:
        # An outside file could change without making the model stale, so none may be read.
        stored_files = [address for addresses in tables.values() for address in addresses]
        connection.execute("SET allowed_paths = ?", [stored_files])
        connection.execute("SET enable_external_access = false")
        connection.execute("SET threads = 1")  # sums of floats depend on their order
        rows = connection.sql(model.text)
        if len({column.lower() for column in rows.columns}) < len(rows.columns):
            raise HydroError(f"{model.path} gives two columns one name. Rename one with AS.")
        rows = rows if model.ordered else rows.order("ALL")
        table: pd.DataFrame = rows.to_arrow_table().to_pandas(types_mapper=pd.ArrowDtype)
        return table
