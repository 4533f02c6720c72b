"""A map of regional skew: a table of `lat, lon, skew` at the nodes of a grid."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.sources.peak_records import LARGEST_SKEW
from hydro_assets.sources.table_files import read_table
from hydro_assets.sources.text_table import TextTable

_LATITUDES = ("lat", "latitude", "latitude_deg")
_LONGITUDES = ("lon", "long", "longitude", "longitude_deg")


def skew_at(path: Path, latitude_deg: pd.Series, longitude_deg: pd.Series) -> pd.DataFrame:
    """`skew` and `skew_se`, bilinear among the nodes that the map has. NaN off the map."""
    table = read_table(path, "skew").without_units()
    places = [_axis(table, _LATITUDES, 90), _axis(table, _LONGITUDES, 360)]
    places[1] = (places[1] + 180) % 360 - 180
    errors = table.numbers("skew_se") if "skew_se" in table else np.nan
    nodes = pd.DataFrame({"skew": table.numbers("skew"), "skew_se": errors})
    nodes.index = pd.MultiIndex.from_arrays(places)
    for faulty, fault in (
        (nodes.index.duplicated(), "this node is in the grid twice. Keep one."),
        (
            nodes["skew"].abs().to_numpy() > LARGEST_SKEW,
            "this is no skew. Correct it, or blank it.",
        ),
        (nodes["skew_se"].to_numpy() < 0, "skew_se cannot be negative. Correct it."),
    ):
        if faulty.any():
            table.refuse(int(faulty.argmax()), fault)

    sides = [
        _neighbours(axis, at, path)
        for axis, at in zip(places, (latitude_deg, longitude_deg), strict=True)
    ]
    sums, weights = np.zeros((2, len(latitude_deg), 2))
    for (row, row_weight), (column, column_weight) in product(*sides):
        values = nodes.reindex(pd.MultiIndex.from_arrays([row, column])).to_numpy()
        weight = (row_weight * column_weight)[:, None] * ~np.isnan(values)
        sums += weight * np.nan_to_num(values)
        weights += weight
    means = sums / np.where(weights > 0, weights, np.nan)
    return pd.DataFrame(means, latitude_deg.index, nodes.columns)


def _axis(table: TextTable, names: tuple[str, ...], most_deg: int) -> np.ndarray:
    column = next((name for name in names if name in table), names[0])
    degrees = table.numbers(column)
    if (wrong := ~(np.abs(degrees) <= most_deg)).any():
        table.refuse(int(wrong.argmax()), f"{column} must be in decimal degrees.")
    return degrees


def _neighbours(axis: np.ndarray, at: pd.Series, path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """The grid lines on either side of each place, with their weights."""
    lines, places = np.unique(axis), at.to_numpy(dtype=float)
    if len(lines) < 2:
        raise HydroError(f"{path} is not a grid: it needs two latitudes and two longitudes.")
    after = lines.searchsorted(places).clip(1, len(lines) - 1)
    # A weight falls to nothing within one cell, so a gap in the map is not bridged.
    cell = np.median(np.diff(lines))
    reach = np.where(
        lines[after] - lines[after - 1] > 2.5 * cell, cell, lines[after] - lines[after - 1]
    )
    inside = (places >= lines[0]) & (places <= lines[-1])
    return [
        (lines[side], np.where(inside, np.maximum(1 - np.abs(places - lines[side]) / reach, 0), 0))
        for side in (after - 1, after)
    ]
