"""Assets that bring an outlook's flows, weather and climate indices into the store."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import xarray as xr

from hydro_assets.defs.assets.outlook.shared import MADE_FROM, WEATHER, outlook_step
from hydro_assets.defs.build import Build
from hydro_assets.defs.sites import observation_rows, stored_series
from hydro_assets.defs.step import SourceFiles
from hydro_assets.downloads import indices
from hydro_assets.downloads.mirror import Mirror, NotDownloadedError
from hydro_assets.errors import HydroError, counted, listed, suggestion
from hydro_assets.outlook.monthly import basin_weather, by_month
from hydro_assets.outlook.record import first_days, month_numbers, month_text
from hydro_assets.project.outlook_settings import DAILY_GAUGES, NOAA, OutlookSite
from hydro_assets.sources.climate_indices import index_files, read_indices
from hydro_assets.sources.gauge_ids import match_gauges, usgs_key
from hydro_assets.sources.series_table import read_series, spacing_of
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

_MONTHLY_CODE = ("outlook.monthly", "outlook.record", "catchments.snow")


def _site(mirror: Mirror) -> OutlookSite:
    return mirror.project.settings.outlook[mirror.name]


def _table_path(mirror: Mirror) -> Path | None:
    source = _site(mirror).source
    return None if source == DAILY_GAUGES else mirror.project.path(source)


def _flow_files(mirror: Mirror) -> SourceFiles:
    site, path = _site(mirror), _table_path(mirror)
    files = {path.name: path} if path else {}
    return SourceFiles(
        str(path or f"region {site.daily_region}"), files, [site.target, *site.inputs]
    )


def _gauge_series(build: Build) -> tuple[pd.DataFrame, str]:
    """The daily region's flows, and the target's unit."""
    site, years = build.place, build.inputs["raw_gauges"]
    if not years:
        raise HydroError(f"Region {site.daily_region} has no flow. Use `hydro run raw_gauges`.")
    units = build.store.table(years, ["gauge_id", "unit"]).drop_duplicates().astype(str)
    names, where = [site.target, *site.inputs], f"Region {site.daily_region}"
    ids = [match_gauges([name], list(units["gauge_id"]), where)[0] for name in names]
    series = stored_series(build.store, years, ids).set_axis(names, axis=1)
    return series.dropna(how="all"), units.loc[units["gauge_id"] == ids[0], "unit"].iloc[0]


@outlook_step(
    inputs={"raw_gauges": None},
    narrow=lambda _, site, inputs: inputs if site.source == DAILY_GAUGES else {},
    settings=("target", "inputs", "unit", "timezone"),
    code=("sources", "defs.sites", *_MONTHLY_CODE),
    source=_flow_files,
    schema="site_observations",
    table="observations",
)
def outlook_observations(build: Build) -> Draft:
    """The target and the inputs by month, from a table or from a daily region's gauges."""
    site: OutlookSite = build.place
    if path := _table_path(build.mirror):
        series, unit = read_series(path, site.target, site.inputs, site.timezone), site.unit
    else:
        series, unit = _gauge_series(build)
    months = by_month(series)
    # A table may hold the month so far, which would pass for a dry one.
    is_over = months.index < month_numbers(datetime.now(UTC).date())
    unfinished, months = months.index[~is_over], months[is_over]
    known = months[site.target].dropna().index
    if known.empty:
        raise HydroError(f"{path or site.daily_region} has no whole month of {site.target}.")
    gaps = pd.RangeIndex(known[0], known[-1]).difference(list(known))
    rows = observation_rows(_dated(months), {site.target: "discharge"}, unit)
    summary: Summary = {
        "dagster/row_count": len(rows),
        "months": f"{month_text(known[0])} to {month_text(known[-1])}",
        MADE_FROM: spacing_of(series.index),
        "unit": unit,
    }
    notes = []
    if len(gaps):
        notes.append(
            f"{site.target} has {counted(len(gaps), 'missing or incomplete month')}, which are not "
            f"used: {listed(map(month_text, gaps))}."
        )
    if len(unfinished):
        notes.append(
            f"Rows from {month_text(unfinished[0])} on are not used: that month had not ended when "
            "the table was read."
        )
    return Draft([("observations", build.labelled(rows))], summary, notes)


def _dated(months: pd.DataFrame) -> pd.DataFrame:
    return months.set_axis(pd.Index(first_days(months.index.to_numpy()), name="time"))


@outlook_step(
    is_wanted=lambda settings: any(site.daily_region for site in settings.outlook.values()),
    inputs={"reanalysis_forcing": None},
    settings=("target",),
    code=_MONTHLY_CODE,
    schema=WEATHER,
    table=WEATHER,
)
def outlook_weather(build: Build) -> Draft:
    """Monthly rain and snow of the target's basin, or else of all the daily region's basins."""
    if not (years := build.inputs["reanalysis_forcing"]):
        return Draft([], {"basins": 0})
    forcing = xr.concat(map(build.store.dataset, years), "time", join="outer", data_vars="all")
    ids = forcing["gauge_id"].to_numpy()
    own = [each for each in ids if usgs_key(each) == usgs_key(build.place.target)]
    weather = _dated(basin_weather(forcing.sel(gauge_id=own or ids)))
    rows = weather.reset_index().melt("time").dropna()[["variable", "time", "value"]]
    return Draft([("weather", build.labelled(rows))], {"basins": len(own or ids)})


def _index_files(mirror: Mirror) -> SourceFiles:
    written = _site(mirror).indices
    if written == NOAA:
        if not (files := indices.files(mirror)):
            faults = mirror.gauge_faults(indices.INDICES).values()
            fault = mirror.state.faults.get(indices.INDICES) or next(iter(faults), None)
            raise NotDownloadedError(mirror.name, indices.INDICES, fault)
        return SourceFiles(mirror.services.url("psl"), files, [])
    if not written:
        return SourceFiles("", {}, [])
    path = mirror.project.path(written)
    return SourceFiles(str(path), index_files(path, _table_path(mirror)), [])


@outlook_step(
    is_wanted=lambda settings: any(site.indices for site in settings.outlook.values()),
    settings=("index_delays",),
    code=("sources",),
    source=_index_files,
    downloads=(indices.INDICES,),
    schema="climate_indices",
    table="climate_indices",
)
def outlook_indices(build: Build) -> Draft:
    """Climate indices in the months that they describe, each with its publication delay."""
    if not build.place.indices:
        return Draft([], {"indices": 0})
    found, unknown = read_indices(_index_files(build.mirror).files)
    delays = {index.name: index.delay_months for index in found}
    for name, months in build.place.index_delays.items():
        if name not in delays:
            raise HydroError(
                f"index_delays in hydro.toml names '{name}', which is no index of "
                f"{build.partition.region}. {suggestion(name, delays)}"
            )
        delays[name] = months
    tables = [
        pd.DataFrame({"index_name": index.name, "value": index.values.to_timestamp()})
        .reset_index(names="time")
        .assign(delay_months=delays[index.name])
        for index in found
    ]
    rows = pd.concat(tables).astype({"time": "M8[us]", "delay_months": "Int64"})
    rows = rows[["index_name", "time", "value", "delay_months"]].reset_index(drop=True)
    notes = list(build.mirror.gauge_faults(indices.INDICES).values())
    if unknown:
        notes.append(f"These files are in no known layout of climate indices: {listed(unknown)}.")
    summary: Summary = {"dagster/row_count": len(rows), "indices": rows["index_name"].nunique()}
    return Draft([("indices", build.labelled(rows))], summary, notes)
