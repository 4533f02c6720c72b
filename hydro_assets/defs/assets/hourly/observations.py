"""Assets that bring a site's table, feeds and issued forecasts into the store."""

import pandas as pd

from hydro_assets.defs.assets.hourly.shared import declare
from hydro_assets.defs.build import Build
from hydro_assets.defs.sites import observation_rows
from hydro_assets.defs.step import Grain, SourceFiles, Step
from hydro_assets.downloads.feeds import stored
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.project.feeds import FEEDS
from hydro_assets.project.hourly_settings import HourlySite
from hydro_assets.project.sections import Product
from hydro_assets.sources.nwm_forecasts import KEY, issued_files, read_issued
from hydro_assets.sources.series_table import read_series
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

_VARIABLES = {"stage": "stage", "correction": "discharge"}
_SERIES_SETTINGS = ("target", "inputs", "timezone", "unit", "suspect_columns")


def _series_files(mirror: Mirror) -> SourceFiles:
    site = mirror.place
    assert isinstance(site, HourlySite)
    files, addresses = stored.year_files(mirror), stored.addresses(mirror, issued=False)
    if site.has_table:
        path = mirror.project.path(site.source)
        files, addresses = {path.name: path} | files, [str(path), *addresses]
    return SourceFiles("; ".join(addresses), files, site.series_names, by_year=not site.has_table)


def observations(build: Build) -> Draft:
    """The site's readings as they were made, in UTC."""
    site = build.place

    def read(_: Build) -> pd.DataFrame | None:
        if not (columns := stored.table_columns(build.mirror, site)):
            return None
        return read_series(build.project.path(site.source), columns[0], columns[1:], site.timezone)

    parts = []
    if (table := build.once_for_region(read)) is not None:
        variables = {site.target: _VARIABLES[site.product], getattr(site, "nwm", None) or "": "nwm"}
        parts.append(observation_rows(table.loc[build.water_year.times], variables, site.unit))
    if site.feeds:
        parts.append(stored.observations(build.mirror, site, int(build.partition.key)))
    rows = pd.concat(parts, ignore_index=True)
    summary: Summary = {"dagster/row_count": len(rows), "series": rows["gauge_id"].nunique()}
    if rows.empty:
        return Draft([], summary)
    notes = [site.caution] if site.caution else []
    return Draft([("observations", build.labelled(rows))], summary, notes)


def _issued_files(mirror: Mirror) -> SourceFiles:
    root, addresses = mirror.project.root, stored.addresses(mirror, issued=True)
    files = {each.relative_to(root).as_posix(): each for each in stored.archive_files(mirror)}
    if given := mirror.project.settings.correction[mirror.name].nwm_forecasts:
        path = mirror.project.path(given)
        files |= {each.relative_to(path.parent).as_posix(): each for each in issued_files(path)}
        addresses = [str(path), *addresses]
    return SourceFiles("; ".join(addresses), files, [])


def nwm_forecasts(build: Build) -> Draft:
    """Issued NWM forecasts, by the water year of their issue."""
    site = build.place

    def read(_: Build) -> pd.DataFrame | None:
        own = [read_issued(build.project.path(site.nwm_forecasts))] if site.nwm_forecasts else []
        if not (parts := own + stored.archived_forecasts(build.mirror, site)):
            return None
        return pd.concat(parts).drop_duplicates(KEY).sort_values(KEY).set_index("issue_time")

    if (issued := build.once_for_region(read)) is None:
        return Draft([], {"issues": 0})
    rows = issued.loc[build.water_year.times].reset_index()
    summary: Summary = {"dagster/row_count": len(rows), "issues": rows["issue_time"].nunique()}
    return Draft([("forecasts", build.labelled(rows))] if len(rows) else [], summary)


def steps(product: Product) -> list[Step]:
    is_correction = product == "correction"
    series = declare(
        product,
        "observations",
        observations,
        Grain.REGION_YEAR,
        settings=(*_SERIES_SETTINGS, *["nwm"] * is_correction),
        code=("sources", "defs.sites", "downloads.feeds.stored"),
        source=_series_files,
        downloads=(FEEDS,),
        schema="site_observations",
        table="observations",
    )
    issued = declare(
        product,
        "nwm_forecasts",
        nwm_forecasts,
        Grain.REGION_YEAR,
        is_wanted=lambda settings: any(each.has_issued for each in settings.correction.values()),
        settings=("unit",),
        code=("sources", "downloads.feeds.stored"),
        source=_issued_files,
        downloads=(FEEDS,),
        schema="nwm_forecasts",
        table="nwm_forecasts",
    )
    return [series, *[issued] * is_correction]
