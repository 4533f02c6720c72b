"""The forecasts ever issued, which are the whole history of the assets that issue them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import TYPE_CHECKING

import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import DamagedStoreError, Store
from hydro_assets.units import M3_PER_FT3

if TYPE_CHECKING:
    import duckdb

FORECASTS, DETAILS, SEASONS = "forecasts", "forecast_details", "seasons"
AS_OF, RETROSPECTIVE, ISSUE_TIME = "as_of", "retrospective", "issue time"
# The asset that issues each product's forecasts.
ASSETS = {"daily": FORECASTS} | {
    each: f"{each}_forecasts" for each in ("stage", "correction", "outlook")
}
VIEWS = ("forecast_log", "verification", "verified_skill")
TABLES = (FORECASTS, DETAILS, *VIEWS)


def id_of(forecast: Manifest) -> str:
    return str(forecast.summary["forecast_id"])


def issue_time(forecast: Manifest) -> pd.Timestamp:
    return pd.Timestamp(str(forecast.summary[ISSUE_TIME]))


def issued(store: Store, faults: list[str] | None = None) -> list[Manifest]:
    """Oldest first, and each once. With `faults`, a damaged manifest is added to it and skipped."""
    found = []
    for asset, partition in (each for name in ASSETS.values() for each in store.partitions(name)):
        for manifest_id in store.manifest_ids(asset, partition):
            try:
                found.append(store.manifest(manifest_id))
            except DamagedStoreError as error:
                if faults is None:
                    raise
                faults.append(error.fault)
    first: dict[str, Manifest] = {}
    for manifest in sorted(found, key=lambda each: each.published_at):
        first.setdefault(id_of(manifest), manifest)
    return list(first.values())


def find(store: Store, typed_id: str, faults: list[str]) -> Manifest | None:
    """None if it is not there, but may be in a damaged manifest."""
    skipped: list[str] = []
    forecasts = issued(store, skipped)
    for manifest in forecasts:
        if id_of(manifest).lower() == typed_id.strip().lower():
            return manifest
    if skipped:
        faults += skipped
        return None
    hint = (
        f"The latest is {id_of(forecasts[-1])}."
        if forecasts
        else "Issue one with `hydro forecast`."
    )
    raise HydroError(f"There is no forecast '{typed_id}'. {hint}")


def table_files(store: Store, forecasts: list[Manifest]) -> dict[str, list[str]]:
    return {name: store.parquet_addresses(forecasts, f"^{name}") for name in TABLES[:2]}


def add_views(
    connection: duckdb.DuckDBPyConnection, forecasts: Iterable[Manifest], with_observations: bool
) -> None:
    """Verification is worked out when asked for, so it follows every revision and stores nothing."""
    log = [
        {
            "forecast_id": id_of(each),
            "region": each.partition.split("/")[0],
            "issue_time": issue_time(each),
            "published_at": pd.Timestamp(each.published_at).tz_localize(None),
            "as_of": each.recipe.settings.get(AS_OF),
        }
        for each in forecasts
    ]
    connection.register("forecast_log", pd.DataFrame(log).astype({"as_of": "string"}))
    connection.execute("SET VARIABLE m3_per_ft3 = ?", [M3_PER_FT3])
    for name in VIEWS[1:] if with_observations else ():
        query = files(__package__).joinpath(f"views/{name}.sql").read_text()
        connection.sql(query).create_view(name)


@contextmanager
def connect(
    store: Store, forecasts: list[Manifest], observations: list[Manifest]
) -> Iterator[duckdb.DuckDBPyConnection]:
    from hydro_assets.store.sql import database

    tables = table_files(store, forecasts) | {"observations": store.parquet_addresses(observations)}
    with database(tables, "Verification failed") as connection:
        add_views(connection, forecasts, with_observations=True)
        yield connection
