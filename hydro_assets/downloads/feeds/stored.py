"""What a site's assets read of its feeds."""

from pathlib import Path

import pandas as pd

from hydro_assets.downloads.feeds import model
from hydro_assets.downloads.feeds.copies import Copy, copies, typed
from hydro_assets.downloads.mirror import Mirror, NotDownloadedError, read_rows
from hydro_assets.errors import HydroError, listed, suggestion
from hydro_assets.project.feeds import NDAWN, NWM, NWPS
from hydro_assets.project.hourly_settings import HourlySite
from hydro_assets.project.sections import USGS
from hydro_assets.sources import era5_point, ndawn
from hydro_assets.units import unit_factor


def _whole(mirror: Mirror) -> list[Copy]:
    """Nothing is published until each feed of readings has been whole."""
    found = [each for each in copies(mirror) if each.feed.kind != NWPS]
    for copy in (each for each in found if not each.progress.is_whole):
        raise NotDownloadedError(
            mirror.name, f"feed {copy.feed.label}", copy.progress.fault or None
        )
    return found


def year_files(mirror: Mirror) -> dict[str, Path]:
    paths = (path for copy in _whole(mirror) for path in mirror.year_files(copy.kind).values())
    return {path.relative_to(mirror.folder).as_posix(): path for path in paths}


def addresses(mirror: Mirror, issued: bool) -> list[str]:
    """Of the feeds of issued forecasts, or of the others."""
    chosen = (each for each in copies(mirror) if (each.feed.kind == NWPS) == issued)
    return [f"{each.feed.label} at {each.access.address(each.feed)}" for each in chosen]


def _offered(copy: Copy) -> list[str]:
    feed = copy.feed
    if feed.kind == NWM:
        return [NWM]
    if feed.kind != USGS:
        variables = ndawn.VARIABLES if feed.kind == NDAWN else era5_point.VARIABLES
        return list(map(feed.weather_series, variables))
    if feed.is_live:
        return [feed.gauge_series(feed.what, copy.site.product)]
    years = (read_rows(path, ["gauge_id"]) for path in copy.mirror.year_files(copy.kind).values())
    return list(pd.concat(years)["gauge_id"].unique())


def table_columns(mirror: Mirror, site: HourlySite) -> list[str]:
    """The site's series that no feed gives."""
    offered: list[str] = []
    for copy in _whole(mirror):
        names = _offered(copy)
        if not set(names) & set(site.series_names):
            raise HydroError(
                f"No series of the feed {copy.feed.label} is among the inputs of {mirror.name}. "
                f"Add to `inputs` in hydro.toml from: {listed(names, most=9)}."
            )
        if twice := [name for name in names if name in offered]:
            raise HydroError(f"Two feeds of {mirror.name} give {twice[0]}. Keep one.")
        offered += names
    columns = [name for name in site.series_names if name not in offered]
    if columns and not site.has_table:
        hint = suggestion(columns[0], offered)
        raise HydroError(f"No feed of {mirror.name} gives '{columns[0]}'. {hint}")
    return columns


def observations(mirror: Mirror, site: HourlySite, year: int) -> pd.DataFrame:
    """The target and the NWM are put in the site's unit."""
    paths = (copy.year_file(year) for copy in _whole(mirror))
    rows = pd.concat([typed(pd.DataFrame()), *(read_rows(each) for each in paths if each.exists())])
    rows = rows[rows["gauge_id"].isin(site.series_names)].reset_index(drop=True)
    is_compared = rows["gauge_id"].isin((site.target, NWM))
    for unit in rows.loc[is_compared, "unit"].unique():
        own = is_compared & (rows["unit"] == unit)
        rows.loc[own, "value"] *= unit_factor(unit, site.unit)
    rows.loc[is_compared, "unit"] = site.unit
    return rows


def archive_files(mirror: Mirror) -> list[Path]:
    folders = (model.archive_folder(copy) for copy in copies(mirror) if copy.feed.kind == NWPS)
    return [path for folder in folders for path in sorted(folder.glob("[0-9]*.parquet"))]


def archived_forecasts(mirror: Mirror, site: HourlySite) -> list[pd.DataFrame]:
    """In the site's unit."""
    months = map(read_rows, archive_files(mirror))
    return [rows.assign(value=rows["value"] * unit_factor("m3/s", site.unit)) for rows in months]
