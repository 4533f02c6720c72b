"""Catchment outlines in longitude and latitude, from NLDI or the user's file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from shapely import Geometry

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.gauge_ids import ID_COLUMNS, usgs_key
from hydro_assets.sources.text_table import column_key
from hydro_assets.sources.web import ServiceError, Web


def from_nldi(url: str, gauge_id: str, web: Web) -> Geometry:
    address = f"{url}/linked-data/nwissite/USGS-{gauge_id}/basin"
    body = web.get("NLDI", address, {"simplified": "true", "splitCatchment": "false"})
    polygon = _area_of(shapely.from_geojson(body, on_invalid="ignore"))
    if polygon.is_empty:
        raise ServiceError("NLDI", "sent no polygon", 404)
    return polygon


def from_file(path: Path, gauge_ids: Sequence[str]) -> dict[str, Geometry]:
    """The outlines of those gauges that the file has. A lone outline for a lone gauge needs no id."""
    import pyogrio

    try:
        about, _, outlines, columns = pyogrio.raw.read(path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise HydroError(f"Cannot read polygons from {path}: {error}") from None
    if outlines is None or not about["crs"]:
        raise HydroError(
            f"{path} has no polygons with a coordinate system. A shapefile needs its .prj."
        )
    fields = dict(zip(map(column_key, about["fields"]), columns, strict=True))
    id_column = next((key for key in map(column_key, ID_COLUMNS) if key in fields), None)
    if len(outlines) == len(gauge_ids) == 1 and id_column in (None, "id", "basin"):
        keys = pd.Series([usgs_key(gauge_ids[0])])
    elif id_column:
        keys = pd.Series(fields[id_column]).map(lambda each: usgs_key(str(each)))
    else:
        raise HydroError(f"{path} needs a field gauge_id. It has {listed(about['fields'])}.")

    rows, polygons = keys.groupby(keys).indices, {}
    for gauge_id in (each for each in gauge_ids if usgs_key(each) in rows):
        parts = shapely.from_wkb(outlines[rows[usgs_key(gauge_id)]], on_invalid="fix")
        polygon = reprojected(
            _area_of(shapely.geometrycollections(parts)), about["crs"], "EPSG:4326"
        )
        if not polygon.is_empty:
            if not (np.abs(polygon.bounds) <= (180, 90, 180, 90)).all():
                raise HydroError(
                    f"{path}: the polygon of {gauge_id} is off the globe. Check its coordinate system."
                )
            polygons[gauge_id] = polygon
    return polygons


def _area_of(geometry: Geometry | None) -> Geometry:
    """A valid polygon of all its parts that have an area."""
    parts = shapely.get_parts(geometry)
    areas = parts[shapely.get_dimensions(parts) == 2]
    valid = shapely.make_valid(areas, method="structure", keep_collapsed=False)
    return valid[0] if len(valid) == 1 else shapely.union_all(valid)


def reprojected(geometry: Geometry, source_crs: str, target_crs: str) -> Geometry:
    import pyproj

    if pyproj.CRS(source_crs) == pyproj.CRS(target_crs):
        return geometry
    transformer = pyproj.Transformer.from_crs(source_crs, target_crs, always_xy=True)
    return shapely.transform(geometry, transformer.transform, interleaved=False)
