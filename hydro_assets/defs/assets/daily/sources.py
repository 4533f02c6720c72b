"""Assets that bring a region's files and downloads into the store."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xarray as xr

from hydro_assets.catchments.classes import DAM_COUNTS
from hydro_assets.catchments.dams import dams_upstream, storage_growth_notes
from hydro_assets.catchments.descriptors import missing_attribute_notes
from hydro_assets.catchments.outlines import area_km2
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Grain, SourceFiles, step
from hydro_assets.downloads import flow, gauges, inventory, outlines, surface, sync, weather
from hydro_assets.downloads.mirror import Mirror, NotDownloadedError, fingerprint, read_rows
from hydro_assets.periods import water_year
from hydro_assets.project.sections import NID
from hydro_assets.sources import gages2, nid
from hydro_assets.sources import region as readers
from hydro_assets.store.content import with_integers
from hydro_assets.store.manifest import Manifest, Summary
from hydro_assets.store.store import DamagedStoreError, Draft

_READER_CODE = ("sources", "quality.variables", "downloads")
_POLYGON_PARTS = (gauges.SITES, outlines.POLYGONS)


def _named(paths: Iterable[Path], *roots: Path) -> dict[str, Path]:
    """By the path below its root, or else by the last folder and name."""

    def name(path: Path) -> str:
        root = next((each for each in roots if each in path.parents), path.parent.parent)
        return path.relative_to(root).as_posix()

    return {name(path): path for path in paths}


def _flow_files(mirror: Mirror) -> SourceFiles:
    if mirror.region.is_live:
        mirror.require(flow.FLOW, flow.wanted(mirror))
        files = _named(mirror.year_files(flow.FLOW).values())
        return SourceFiles(
            mirror.services.url("usgs"), files, gauges.gauge_ids(mirror), by_year=True
        )
    folder, gauge_ids = gauges.open_source(mirror)
    paths = (path for each in gauge_ids for path in folder.flow_paths(each))
    return SourceFiles(str(folder.root), _named(paths, folder.root), gauge_ids)


def _forcing_files(mirror: Mirror) -> SourceFiles:
    if mirror.region.weather:
        mirror.require(weather.WEATHER, weather.wanted(mirror))
        files = _named(mirror.year_files(weather.WEATHER).values())
        return SourceFiles(
            weather.address(mirror), files, weather.covered_gauges(mirror), by_year=True
        )
    folder, gauge_ids = gauges.open_source(mirror)
    paths = (path for each in gauge_ids for path in folder.forcing_paths(each))
    return SourceFiles(str(folder.root), _named(paths, folder.root), gauge_ids)


def _polygon_files(mirror: Mirror) -> list[Path]:
    if outlines.POLYGONS not in sync.parts_of(mirror):
        return []
    mirror.require(outlines.POLYGONS, outlines.wanted(mirror))
    return [mirror.folder / "polygons.parquet"]


def _attribute_files(mirror: Mirror) -> SourceFiles:
    gauge_ids, paths = gauges.gauge_ids(mirror), _polygon_files(mirror)
    if mirror.region.rasters:
        mirror.require(surface.RASTERS, fingerprint(mirror.region.rasters))
        paths.append(mirror.folder / "surface.parquet")
    if gages2_path := inventory.gages2_path(mirror):
        paths += gages2.attribute_files(gages2_path)
    if mirror.region.is_live:
        paths.append(mirror.folder / "sites.parquet")
        return SourceFiles(mirror.services.url("usgs"), _named(paths, mirror.folder), gauge_ids)
    folder, _ = gauges.open_source(mirror)
    paths += folder.attribute_files(gauge_ids)
    return SourceFiles(str(folder.root), _named(paths, mirror.folder, folder.root), gauge_ids)


def _dam_files(mirror: Mirror) -> SourceFiles:
    gauge_ids = gauges.gauge_ids(mirror)
    if path := inventory.gages2_path(mirror):
        return SourceFiles(str(path), _named(gages2.dam_files(path), path, path.parent), gauge_ids)
    if not (path := inventory.inventory_path(mirror)):
        return SourceFiles("", {}, gauge_ids)
    if not path.exists() and inventory.DAMS not in mirror.state.faults:
        raise NotDownloadedError(mirror.name, inventory.DAMS, None)
    files = _named([*_polygon_files(mirror), *[path] * path.exists()], mirror.folder, path.parent)
    address = mirror.services.url("nid") if mirror.region.dams == NID else str(path)
    return SourceFiles(address, files, gauge_ids)


def _stored_years(build: Build, asset: str) -> list[Manifest]:
    """Whole stored years from the same source, oldest first, which a new read must not cut."""
    if build.region.allow_shorter_records:
        return []
    kept = []
    for year in range(build.region.first_water_year, water_year(pd.Timestamp.now()) + 1):
        try:
            manifest = build.store.current(asset, f"{build.partition.region}/{year}")
            if (
                manifest
                and manifest.files
                and all(
                    getattr(build.region, name) == value
                    for name, value in manifest.recipe.settings.items()
                )
            ):
                build.store.verify(manifest)
                kept.append(manifest)
        except DamagedStoreError:
            continue  # it is about to be made again
    return kept


@step(
    Grain.REGION_YEAR,
    "sources",
    settings=("forcing",),
    code=_READER_CODE,
    source=_flow_files,
    downloads=(flow.FLOW,),
    schema="observations",
    table="observations",
)
def raw_gauges(build: Build) -> Draft:
    """Observed daily flow, in the publisher's unit, with its qualifiers."""

    def read(_: Build) -> tuple[pd.DataFrame, int]:
        last_days: dict[str, pd.Timestamp] = {}
        for manifest in _stored_years(build, "raw_gauges"):
            stored = build.store.table([manifest], ["gauge_id", "time"])
            known_until = stored.groupby("gauge_id")["time"].max()
            last_days.update(zip(known_until.index, known_until, strict=True))
        folder, gauge_ids = gauges.open_source(build.mirror)
        return readers.read_flow(folder, gauge_ids, last_days), len(gauge_ids)

    if build.region.is_live:
        rows = flow.observations(build.mirror, int(build.partition.key))
        gauge_count = len(gauges.gauge_ids(build.mirror))
    else:
        record, gauge_count = build.once_for_region(read)
        rows = readers.rows_in(record, build.water_year)
    summary: Summary = {
        "dagster/row_count": len(rows),
        "gauges": rows["gauge_id"].nunique(),
        "coverage": round(len(rows) / (gauge_count * build.water_year.length_days), 4),
    }
    return Draft([("observations", build.labelled(rows))] if len(rows) else [], summary)


@step(
    Grain.REGION_YEAR,
    "sources",
    kinds=("zarr",),
    settings=("forcing", "weather"),
    code=_READER_CODE,
    source=_forcing_files,
    downloads=(*_POLYGON_PARTS, weather.WEATHER),
    schema="forcing",
)
def reanalysis_forcing(build: Build) -> Draft:
    """Daily basin means of the weather, with CF names and units."""

    def read(_: Build) -> xr.Dataset:
        last_days: dict[str, pd.Timestamp] = {}
        for manifest in _stored_years(build, "reanalysis_forcing"):
            rain = build.store.dataset(manifest)["precipitation"]
            known_until = rain["time"].where(rain.notnull()).max("time").to_series().dropna()
            last_days.update(zip(known_until.index, known_until, strict=True))
        return readers.read_forcing(*gauges.open_source(build.mirror), last_days)

    if build.region.weather:
        year = weather.forcing(build.mirror, int(build.partition.key))
    else:
        year = build.once_for_region(read).sel(time=build.water_year.times)
    if year is None or not year.sizes["time"]:
        return Draft([], {"days": 0})
    known_count = int(year["precipitation"].count())
    summary: Summary = {
        "days": year.sizes["time"],
        "gauges": year.sizes["gauge_id"],
        "coverage": round(known_count / (year.sizes["gauge_id"] * build.water_year.length_days), 4),
        "variables": ", ".join(map(str, year.data_vars)),
    }
    return Draft([("forcing", year)], summary)


@step(
    Grain.REGION,
    "sources",
    code=(*_READER_CODE, "catchments"),
    source=_attribute_files,
    downloads=(*_POLYGON_PARTS, surface.RASTERS),
    schema="catchment_attributes",
    table="catchment_attributes",
)
def catchment_attributes(build: Build) -> Draft:
    """Names, locations, areas, terrain, soils and vegetation."""
    mirror = build.mirror
    given = gauges.sites(mirror).drop(columns="utc_offset_hours", errors="ignore")
    if _polygon_files(mirror):
        given = _with_outlines(given, mirror)
    if mirror.region.rasters:
        measured = read_rows(mirror.folder / "surface.parquet").set_index("gauge_id")
        given = given.drop(columns=measured.columns, errors="ignore").join(measured)
    attributes = readers.attribute_table(given, inventory.gages2_path(mirror))
    return Draft(
        [("attributes", build.labelled(attributes))],
        {"dagster/row_count": len(attributes), "columns": ", ".join(attributes.columns)},
        [
            *sync.gauge_notes(mirror, *_POLYGON_PARTS, surface.RASTERS),
            *sync.fault_notes(mirror, surface.RASTERS),
            *missing_attribute_notes(attributes.set_index("gauge_id")),
        ],
    )


def _with_outlines(given: pd.DataFrame, mirror: Mirror) -> pd.DataFrame:
    """A polygon's centre stands in for a place that is not given."""
    measured = pd.DataFrame.from_dict(
        {
            gauge_id: (round(area_km2(polygon), 3), polygon.centroid.y, polygon.centroid.x)
            for gauge_id, polygon in outlines.outlines(mirror).items()
        },
        "index",
        columns=["polygon_area_km2", "latitude_deg", "longitude_deg"],
    )
    return given.reindex(columns=given.columns.union(measured.columns)).fillna(measured)


@step(
    Grain.REGION,
    "sources",
    settings=("train",),
    code=(*_READER_CODE, "catchments"),
    source=_dam_files,
    downloads=(*_POLYGON_PARTS, inventory.DAMS),
    schema="dams",
    table="dams",
)
def dams(build: Build) -> Draft:
    """Dams upstream of each gauge, from GAGES-II or NID. Empty values mean unknown, not none."""
    mirror = build.mirror
    gauge_ids, notes = gauges.gauge_ids(mirror), sync.fault_notes(mirror, inventory.DAMS)
    table = pd.DataFrame(index=gauge_ids, columns=gages2.DAM_COLUMNS, dtype=float)
    if path := inventory.gages2_path(mirror):
        table = gages2.read_dams(path, gauge_ids)
        history = gages2.read_storage_history(path, gauge_ids)
        notes += storage_growth_notes(history, build.region.train)
    elif (path := inventory.inventory_path(mirror)) and path.exists():
        found, notes = dams_upstream(
            nid.read_inventory(path), outlines.outlines(mirror), build.region.train
        )
        table = found.reindex(gauge_ids)
    summary: Summary = {
        "dagster/row_count": len(table),
        "gauges with dam data": int(table["major_dam_count"].count()),
        "gauges below a major dam": int((table["major_dam_count"] > 0).sum()),
    }
    rows = with_integers(table.reset_index(names="gauge_id"), *DAM_COUNTS)
    return Draft([("dams", build.labelled(rows))], summary, notes)
