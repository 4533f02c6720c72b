"""Whether a polygon can be a gauge's catchment."""

import shapely
from shapely import Geometry

# Drainage areas leave out closed basins that polygons include, so they can differ a good deal.
LARGEST_AREA_RATIO = 1.5


def area_km2(polygon: Geometry) -> float:
    import pyproj

    area_m2, _ = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(
        shapely.orient_polygons(polygon)
    )
    return abs(area_m2) / 1e6


def area_fault(polygon: Geometry, gauge_area_km2: float) -> str | None:
    """None if the areas agree, or the gauge's is unknown."""
    area = area_km2(polygon)
    if max(area / gauge_area_km2, gauge_area_km2 / area) > LARGEST_AREA_RATIO:
        return f"its polygon covers {area:,.0f} km², but the gauge drains {gauge_area_km2:,.0f} km²"
    return None
