"""Assets that bring annual peaks and catchment descriptors into the store."""

import json
from pathlib import Path

from hydro_assets.defs.assets.floods.shared import HEADINGS, files_of, flood_step, stored_records
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import SourceFiles
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.downloads.peaks import downloaded_files, downloaded_records
from hydro_assets.errors import HydroError, counted, listed
from hydro_assets.project.flood_settings import PEAKS
from hydro_assets.project.project import SETTINGS_FILE
from hydro_assets.quality.catchment_columns import AREA, BASIN, KOPPEN, NAME, OUTLET
from hydro_assets.sources.descriptor_headings import GAUGED_FLOW
from hydro_assets.sources.descriptor_tables import Choices, DescriptorTable
from hydro_assets.sources.gauge_ids import match_gauges
from hydro_assets.sources.koppen import read_koppen
from hydro_assets.sources.peak_files import peak_files, read_peak_records
from hydro_assets.sources.psf import read_psf
from hydro_assets.sources.table_files import read_lines
from hydro_assets.store.store import Draft

_PEAK_FILE_HEADINGS = {NAME: "name", AREA: "area_km2", **dict(zip(OUTLET, OUTLET, strict=True))}


def _peak_files(mirror: Mirror) -> SourceFiles:
    if mirror.place.is_live:
        files = {file.name: file for file in downloaded_files(mirror)}
        return SourceFiles(mirror.services.url("usgs"), files, [])
    path = mirror.project.path(mirror.place.source)
    files = {str("source" / file.relative_to(path)): file for file in peak_files(path)}
    for name, file in list(files.items()):
        if file.suffix.lower() == ".psf":
            psf = read_psf(file, read_lines(file).to_pylist())
            named: list[Path] = list(filter(None, (psf.peak_file, psf.site_file)))
            files |= {f"{name}/{each.name}": each for each in named}
    return SourceFiles(str(path), files, [])


@flood_step(source=_peak_files, downloads=(PEAKS,), settings=("gauges",), code=("sources",))
def flood_peaks(build: Build) -> Draft:
    """Annual peaks, perception thresholds and what the source says of each gauge."""
    place = build.place
    if place.is_live:
        records = downloaded_records(build.mirror)
    else:
        records = read_peak_records(build.project.path(place.source))
    tables = vars(records)
    if place.gauges and not place.is_live:
        where, known = str(build.project.root / SETTINGS_FILE), records.gauges["gauge_id"].tolist()
        kept = match_gauges(map(str, place.gauges), known, where)
        tables = {name: rows[rows["gauge_id"].isin(kept)] for name, rows in tables.items()}
    tables = {
        name: rows.sort_values([c for c in ("gauge_id", "water_year") if c in rows], kind="stable")
        for name, rows in tables.items()
    }
    return Draft(tables.items(), {"gauges": len(tables["gauges"]), "peaks": len(tables["peaks"])})


@flood_step(inputs={"flood_peaks": None}, schema="annual_peaks", table="annual_peaks")
def annual_peaks(build: Build) -> Draft:
    """Each gauge's peak of each water year, with its codes."""
    return Draft([("peaks", build.labelled(stored_records(build).peaks))])


@flood_step(
    inputs={"flood_peaks": None},
    source=files_of("descriptors", "ungauged", "koppen"),
    settings=("area_column", "basin_column", "include", "exclude"),
    code=(
        "sources",
        "quality.catchment_columns",
        "floods.regional.derived",
        "catchments.koppen",
        "catchments.snow",
    ),
)
def flood_descriptors(build: Build) -> Draft:
    """The descriptors of the gauged catchments, less those that ungauged ones cannot have."""
    from hydro_assets.floods.regional.derived import koppen_of, with_derived

    place, path, gauges = build.place, build.project.path, stored_records(build).gauges
    notes = []
    if place.descriptors:
        roles = {AREA: place.area_column, BASIN: place.basin_column}
        choices = Choices({k: v for k, v in roles.items() if v}, place.include, place.exclude)
        table = DescriptorTable(path(place.descriptors), gauges["gauge_id"].tolist(), choices)
        catchments, headings = table.gauges(), table.headings
        if from_flow := [each for each, reason in table.left_out.items() if reason == GAUGED_FLOW]:
            notes.append(f"Left out as {GAUGED_FLOW}: {listed(from_flow, most=20)}.")
    else:
        catchments = gauges.set_index("gauge_id").rename(columns={"area_km2": AREA})
        catchments, headings = catchments[list(_PEAK_FILE_HEADINGS)], _PEAK_FILE_HEADINGS
        notes.append("With no `descriptors`, the regional models know only areas and places.")
    if catchments.empty:
        raise HydroError(
            f"{path(place.descriptors)} has a row for none of the gauges. Check its ids."
        )

    if place.koppen:
        catchments[KOPPEN] = read_koppen(path(place.koppen), catchments)
    elif KOPPEN not in catchments:
        catchments[KOPPEN] = koppen_of(catchments)
    if place.ungauged:
        theirs = DescriptorTable(path(place.ungauged), like=headings).headings
        lacking = [name for name in catchments.select_dtypes("number") if name not in theirs]
        if lacking:
            names = listed(headings[str(name)] for name in lacking)
            notes.append(f"Not used, because {place.ungauged} lacks them: {names}.")
        catchments = catchments.drop(columns=lacking)
    catchments = with_derived(catchments)
    count = catchments.select_dtypes("number").shape[1]
    return Draft(
        [
            ("descriptors", catchments.rename_axis("catchment_id").reset_index()),
            (HEADINGS, json.dumps(headings).encode()),
        ],
        {"described": f"{counted(len(catchments), 'gauge')} by {counted(count, 'descriptor')}"},
        notes,
    )
