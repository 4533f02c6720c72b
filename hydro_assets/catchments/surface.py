"""A catchment's terrain, land cover and soil, from the cells of a raster under it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from shapely import Geometry

from hydro_assets.catchments.zonal import coverage

# A catchment that is mostly off the raster, as across a border, gets no value.
_LEAST_COVERED_SHARE = 0.5
_NO_CLASS = (0, 127, 250, 255)


class Cells(Protocol):
    @property
    def values(self) -> NDArray[np.float64]: ...
    @property
    def bounds(self) -> tuple[float, float, float, float]: ...
    @property
    def polygon(self) -> Geometry: ...
    @property
    def is_geographic(self) -> bool: ...
    @property
    def cell_m(self) -> tuple[float, float]: ...


def _weights(cells: Cells, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each cell's share of the polygon, and zero where it has no value."""
    west, south, east, north = cells.bounds
    covered = coverage([cells.polygon], cells.bounds, values.shape).toarray().reshape(values.shape)
    shares = covered * (east - west) * (north - south) / values.size / cells.polygon.area
    if cells.is_geographic:
        latitudes = np.linspace(north, south, 2 * len(values) + 1)[1::2]
        widths = np.cos(np.radians(latitudes)) / np.cos(np.radians(cells.polygon.centroid.y))
        shares *= widths[:, None]
    return np.asarray(np.where(np.isfinite(values), shares, 0))


def mean(cells: Cells) -> float:
    weights = _weights(cells, cells.values)
    if weights.sum() < _LEAST_COVERED_SHARE:
        return np.nan
    return float(np.average(np.nan_to_num(cells.values), weights=weights))


def class_fractions(cells: Cells, classes: Mapping[str, Sequence[int]]) -> dict[str, float]:
    is_classed = (cells.values > 0) & ~np.isin(cells.values, _NO_CLASS)
    weights = _weights(cells, np.where(is_classed, cells.values, np.nan))
    total = weights.sum() if weights.sum() >= _LEAST_COVERED_SHARE else np.nan
    return {
        f"{name}_fraction": float(weights[np.isin(cells.values, codes)].sum() / total)
        for name, codes in classes.items()
    }


def slope_m_per_km(patches: Sequence[Cells]) -> float:
    """The mean steepest gradient, by central differences, from elevations in metres."""
    total = weight = 0.0
    for cells in (each for each in patches if min(each.values.shape) > 1):
        slopes = np.hypot(*np.gradient(cells.values, *reversed(cells.cell_m)))
        weights = _weights(cells, slopes)
        total, weight = total + (np.nan_to_num(slopes) * weights).sum(), weight + weights.sum()
    return float(1000 * total / weight) if weight else np.nan
