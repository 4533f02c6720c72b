"""Terrain, land cover and soil from rasters, computed once for each polygon."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from shapely import Geometry

from hydro_assets.catchments import surface
from hydro_assets.downloads.isolation import one_by_one
from hydro_assets.downloads.mirror import Mirror, fingerprint, write_rows
from hydro_assets.downloads.outlines import outlines
from hydro_assets.errors import HydroError
from hydro_assets.sources.web import ServiceError, is_url

RASTERS, YEARLY_RASTERS = "rasters", "yearly rasters"
_NLCD_YEAR = 2021
_SERVICE_YEARS = range(1985, 2021, 5)
_NLCD_CLASSES = {
    "forest": (41, 42, 43),
    "cropland": (81, 82),
    "urban": (21, 22, 23, 24),
    "wetland": (90, 95),
    "open_water": (11,),
}
Values = dict[str, float | None]


def address(mirror: Mirror, name: str, written: str, year: int = _NLCD_YEAR) -> str:
    from hydro_assets.sources.rasters import nlcd_address, soilgrids_address

    services = mirror.services
    if written == "3dep":
        return services.url("dem")
    if written == "nlcd":
        return nlcd_address(services.url("nlcd"), year)
    if written == "soilgrids":
        return soilgrids_address(services.url("soilgrids"), name)
    written = written.replace("{year}", str(year))
    return written if is_url(written) else str(mirror.project.path(written))


def measure(mirror: Mirror, name: str, where: str, polygon: Geometry) -> Values:
    from hydro_assets.sources.rasters import open_raster

    with open_raster(where, polygon, mirror.web) as raster:
        if (cells := raster.whole()) is None:
            return {}
        if name == "elevation":
            found = {
                "elevation_m": surface.mean(cells),
                "slope_m_per_km": surface.slope_m_per_km(raster.patches()),
            }
        elif name == "land_cover":
            found = surface.class_fractions(cells, _NLCD_CLASSES)
        else:  # SoilGrids gives grams a kilogram
            is_soilgrids = where.startswith(mirror.services.url("soilgrids") + "/")
            found = {name: surface.mean(cells) / (10 if is_soilgrids else 1)}
    return {key: None if np.isnan(value) else round(value, 6) for key, value in found.items()}


def _table(
    mirror: Mirror, part: str, name: str, where: str, polygons: Mapping[str, Geometry]
) -> pd.DataFrame:
    stamp = None if is_url(where) or not Path(where).exists() else Path(where).stat().st_mtime_ns
    cache = mirror.state.raster_values.setdefault(fingerprint(name, where, stamp), {})
    keys = {gauge_id: fingerprint(polygon.wkb_hex) for gauge_id, polygon in polygons.items()}
    lacking = [each for each in polygons if keys[each] not in cache]
    read = partial(measure, mirror, name, where)
    for gauge_id, values in one_by_one(
        lambda each: read(polygons[each]), lacking, mirror.gauge_faults(part)
    ):
        cache[keys[gauge_id]] = values
        mirror.say(f"{name} {mirror.name}: {len(cache)} of {len(polygons)} catchments")
    return pd.DataFrame([cache.get(key, {}) for key in keys.values()], list(keys), dtype=float)


def sync_rasters(mirror: Mirror) -> None:
    """A raster that cannot be reached is left out whole, and the others are kept."""
    polygons, errors = outlines(mirror), []
    tables = [pd.DataFrame(index=list(polygons))]
    addresses = {
        name: address(mirror, name, written) for name, written in mirror.region.rasters.items()
    }
    mirror.state.gauge_faults[RASTERS] = {}
    for name, where in addresses.items():
        try:
            tables.append(_table(mirror, RASTERS, name, where, polygons))
        except ServiceError as error:
            errors.append(f"No {name} for the models: {error.summary}.")
            continue
        if tables[-1].isna().all(axis=None) and not mirror.gauge_faults(RASTERS):
            errors.append(f"No {name} for the models: its raster covers none of the catchments.")
    table = pd.concat(tables, axis=1).reset_index(names="gauge_id")
    write_rows(mirror.folder / "surface.parquet", table, ", ".join(addresses.values()))
    mirror.state.finished[RASTERS] = fingerprint(mirror.region.rasters)
    if errors:
        raise HydroError(" ".join(errors))


def sync_yearly_rasters(mirror: Mirror) -> None:
    """As a table with a row for each gauge and year, like a user's anthropogenic inputs."""
    polygons, region, columns = outlines(mirror), mirror.region, []
    mirror.state.gauge_faults[YEARLY_RASTERS] = {}
    for name, written in region.yearly_rasters.items():
        years = region.raster_years or list(_SERVICE_YEARS)
        if not region.raster_years and not is_url(address(mirror, name, written)):
            years = [
                year
                for year in range(1800, 2201)
                if Path(address(mirror, name, written, year)).exists()
            ]
        if not years:
            raise HydroError(
                f"No file matches {mirror.project.path(written)}. Check yearly_rasters."
            )
        tables = {
            year: _table(
                mirror, YEARLY_RASTERS, name, address(mirror, name, written, year), polygons
            )
            for year in years
        }
        columns.append(pd.concat(tables, names=["year", "gauge_id"]))
    table = pd.concat(columns, axis=1).sort_index().reset_index()
    write_rows(mirror.folder / "yearly.parquet", table, ", ".join(region.yearly_rasters.values()))
    mirror.state.finished[YEARLY_RASTERS] = yearly_wanted(mirror)


def yearly_wanted(mirror: Mirror) -> str:
    return fingerprint(mirror.region.yearly_rasters, mirror.region.raster_years)
