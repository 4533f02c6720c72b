"""Köppen classes from a user's file: a table by gauge, or a grid of cells' centres."""

from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.quality.catchment_columns import KOPPEN, OUTLET
from hydro_assets.sources.descriptor_headings import ID_HEADINGS, roles_among
from hydro_assets.sources.gauge_ids import rows_by_gauge, usgs_key
from hydro_assets.sources.table_files import read_table_with
from hydro_assets.sources.text_table import column_key

_CLASS_KEYS = ("cls", "class", "climate")
_FARTHEST_CELL_DEG = 1


def read_koppen(path: Path, catchments: pd.DataFrame) -> pd.Series[str]:
    """Each catchment's class, which is empty where the file has none."""

    def is_class(heading: str) -> bool:
        return column_key(heading) in _CLASS_KEYS or KOPPEN in roles_among([heading])

    table = read_table_with(path, is_class, KOPPEN)
    classes = table.text(next(filter(is_class, table.headings), KOPPEN))
    if id_heading := next((each for each in ID_HEADINGS if each in table), None):
        by_key = rows_by_gauge(table, id_heading, classes.to_frame(KOPPEN))[KOPPEN]
        return by_key.reindex(catchments.index.map(usgs_key), fill_value="").set_axis(
            catchments.index
        )

    from scipy.spatial import KDTree

    roles = roles_among(table.headings)
    if not roles.keys() >= set(OUTLET):
        raise HydroError(f"{path} needs a column gauge_id, or the columns lat and lon.")
    cells = np.column_stack([table.numbers(roles[name]) for name in OUTLET])
    places = catchments.reindex(columns=OUTLET).to_numpy(float)
    # A place that is unknown goes far off the globe, and so meets no cell.
    tree = KDTree(_wrapped(cells, -1e6))
    rows = tree.query(_wrapped(places, 1e6), distance_upper_bound=_FARTHEST_CELL_DEG)[1]
    return classes.reindex(rows, fill_value="").set_axis(catchments.index)


def _wrapped(degrees: np.ndarray, unknown: float) -> np.ndarray:
    wrapped = np.column_stack([degrees[:, 0], degrees[:, 1] % 360])
    return np.where(np.isnan(wrapped), unknown, wrapped)
