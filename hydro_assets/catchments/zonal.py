"""Area-weighted means of gridded series over many catchments at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely
import xarray as xr
from exactextract import exact_extract
from exactextract.feature import Feature, FeatureSource
from exactextract.raster import NumPyRasterSource
from numpy.typing import NDArray
from shapely import Geometry

from hydro_assets.errors import HydroError

if TYPE_CHECKING:
    from scipy import sparse

_VALUES_PER_READ = 8_000_000
_READS_AT_ONCE = 4
_COVERED_SHARE = 0.99


class _Outline(Feature):  # type: ignore[misc]
    def __init__(self, polygon: Geometry) -> None:
        super().__init__()
        self._wkb = shapely.to_wkb(polygon)

    def geometry(self) -> bytes:
        return bytes(self._wkb)

    def fields(self) -> list[str]:
        return []


class _Outlines(FeatureSource):  # type: ignore[misc]
    def __init__(self, polygons: Sequence[Geometry]) -> None:
        super().__init__()
        self._outlines = [_Outline(each) for each in polygons]

    def count(self) -> int:
        return len(self._outlines)

    def __iter__(self) -> Iterator[_Outline]:
        return iter(self._outlines)

    def srs_wkt(self) -> None:
        return None


def coverage(
    polygons: Sequence[Geometry], bounds: tuple[float, float, float, float], shape: tuple[int, ...]
) -> sparse.csr_array:
    """The share of each cell (columns, from the north-west by rows) in each polygon (rows)."""
    from scipy import sparse

    grid = NumPyRasterSource(np.zeros(shape, np.int8), *bounds)
    found = [
        f["properties"] for f in exact_extract(grid, _Outlines(polygons), ["cell_id", "coverage"])
    ]
    starts = np.cumsum([0, *(len(each["cell_id"]) for each in found)])
    shares, cells = (
        np.concatenate([each[key] for each in found]) for key in ("coverage", "cell_id")
    )
    return sparse.csr_array((shares, cells, starts), (len(polygons), shape[0] * shape[1]))


@dataclass(frozen=True)
class _Tile:
    """A box of whole chunks, its cells that any catchment uses, and those catchments."""

    rows: slice
    columns: slice
    cells: NDArray[np.intp]
    catchments: NDArray[np.intp]
    weights: sparse.csr_array


@dataclass(frozen=True)
class CellWeights:
    """Each catchment's shares of a grid's cells. They sum to 1, or to 0 if it leaves the grid."""

    shares: sparse.coo_array
    column_count: int

    @classmethod
    def of(
        cls,
        polygons: Sequence[Geometry],
        latitude: NDArray[np.floating],
        longitude: NDArray[np.floating],
    ) -> Self:
        """Axes may run either way, and longitudes from -180 or from 0."""
        from scipy import sparse

        longitude = (np.asarray(longitude, float) + 180) % 360 - 180
        north_first, west_first = np.argsort(-latitude), np.argsort(longitude)
        (south, north), (west, east) = _edges(latitude), _edges(longitude)
        cells = coverage(
            polygons, (west, south, east, north), (len(latitude), len(longitude))
        ).tocoo()
        cell_area = (north - south) * (east - west) / len(latitude) / len(longitude)
        is_inside = cells.sum(axis=1) * cell_area >= _COVERED_SHARE * shapely.area(polygons)
        kept = is_inside[cells.row] & (cells.data > 0)
        catchments, (row, column) = cells.row[kept], np.divmod(cells.col[kept], len(longitude))
        row, column = north_first[row], west_first[column]
        areas = cells.data[kept] * np.cos(np.radians(latitude[row]))
        shares = areas / np.bincount(catchments, areas, len(polygons))[catchments]
        places = (catchments, row * len(longitude) + column)
        return cls(sparse.coo_array((shares, places), cells.shape), len(longitude))

    def tiles(self, tile_rows: int, tile_columns: int) -> list[_Tile]:
        from scipy import sparse

        row, column = np.divmod(self.shares.col, self.column_count)
        numbers = row // tile_rows * self.column_count + column // tile_columns
        order = np.argsort(numbers, kind="stable")
        tiles = []
        for entries in (
            np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if order.size else []
        ):
            top, left, right = row[entries].min(), column[entries].min(), column[entries].max() + 1
            places = (row[entries] - top) * (right - left) + column[entries] - left
            cells, cell_numbers = np.unique(places, return_inverse=True)
            catchments, own_numbers = np.unique(self.shares.row[entries], return_inverse=True)
            weights = sparse.csr_array((self.shares.data[entries], (own_numbers, cell_numbers)))
            tiles.append(
                _Tile(
                    slice(top, row[entries].max() + 1),
                    slice(left, right),
                    cells,
                    catchments,
                    weights,
                )
            )
        return tiles


def _edges(centres: NDArray[np.floating]) -> tuple[float, float]:
    steps = np.diff(np.sort(centres))
    if not steps.size or np.ptp(steps) > 0.02 * steps.mean():
        raise HydroError(
            "The weather grid's cells are not evenly spaced in latitude and longitude."
        )
    # CDS rounds an axis's last value, so its ends are fitted.
    step, first = np.polyfit(np.arange(len(centres)), np.sort(centres), 1)
    return float(first - step / 2), float(first + (len(centres) - 0.5) * step)


@dataclass(frozen=True)
class Reading:
    """How to read a grid so that each stored chunk is read once, and only if a catchment needs it."""

    tiles: list[_Tile]
    times: list[slice]
    value_count: int

    @classmethod
    def plan(cls, weights: CellWeights, grid: xr.DataArray, steps_into_chunk: int = 0) -> Self:
        """`grid.attrs["chunks"]` gives its chunk's length along each axis, if it has chunks."""
        whole = {
            "time": 1,
            "latitude": grid.sizes["latitude"],
            "longitude": grid.sizes["longitude"],
        }
        steps, rows, columns = (
            grid.attrs.get("chunks", {}).get(axis, whole[axis]) for axis in whole
        )
        tiles, step_count = weights.tiles(rows, columns), grid.sizes["time"]
        chunk_count = -(-(step_count + steps_into_chunk % steps) // steps)
        at_once = steps * max(1, _VALUES_PER_READ // (steps * rows * columns))
        starts = range(-(steps_into_chunk % steps), step_count, at_once)
        times = [slice(max(0, start), start + at_once) for start in starts]
        return cls(tiles, times, chunk_count * steps * rows * columns * len(tiles))

    def means(
        self,
        grid: xr.DataArray,
        catchment_count: int,
        on_read: Callable[[float], None] = lambda _: None,
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """By catchment and time: the mean over cells that have a value, and their share of the area."""
        totals = np.zeros((catchment_count, grid.sizes["time"]))
        known = np.zeros(totals.shape, np.float32)
        variable = grid.variable

        def read(job: tuple[slice, _Tile]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
            times, tile = job
            box = variable.isel(time=times, latitude=tile.rows, longitude=tile.columns).load()
            values = box.transpose("time", "latitude", "longitude").to_numpy()
            by_cell = values.reshape(len(values), -1).take(tile.cells, axis=1).T
            is_known = np.isfinite(by_cell)
            if is_known.all():
                return tile.weights @ by_cell, tile.weights.sum(axis=1)[:, None]
            return tile.weights @ np.where(is_known, by_cell, 0), tile.weights @ is_known

        jobs = [(times, tile) for times in self.times for tile in self.tiles]
        pool = ThreadPoolExecutor(_READS_AT_ONCE)
        try:
            for number, (total, share) in enumerate(pool.map(read, jobs)):
                times, tile = jobs[number]
                totals[tile.catchments, times] += total
                known[tile.catchments, times] += share
                on_read((number + 1) / len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        return (totals / np.where(known > 0, known, np.nan)).astype(np.float32), known
