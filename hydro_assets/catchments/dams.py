"""The dams of an inventory that stand in each catchment."""

from collections.abc import Mapping

import pandas as pd
import shapely
from shapely import Geometry

from hydro_assets.catchments.classes import DAM_COUNTS
from hydro_assets.catchments.outlines import area_km2
from hydro_assets.errors import listed
from hydro_assets.periods import Period

_MM_ON_ONE_KM2_PER_ACRE_FOOT = 1.23348183754752
# Less new storage than this is farm ponds.
_LEAST_NEW_STORAGE_MM = 20


def is_major(dams: pd.DataFrame) -> pd.Series[bool]:
    """The National Atlas's rule, which GAGES-II's count of major dams rests on."""
    return (
        (dams["height_ft"] >= 50)
        | (dams["normal_storage_acre_ft"] >= 5_000)
        | (dams["max_storage_acre_ft"] >= 25_000)
    )


def dams_upstream(
    inventory: pd.DataFrame, polygons: Mapping[str, Geometry], train: Period
) -> tuple[pd.DataFrame, list[str]]:
    """By gauge, the dams that stood by the end of training, and notes on major ones that are newer.

    A dam with no completion year counts as old.
    """
    places = shapely.STRtree(
        shapely.points(inventory[["longitude_deg", "latitude_deg"]].fillna(0).to_numpy())
    )
    rows, changed = {}, []
    for gauge_id, polygon in polygons.items():
        inside = inventory.iloc[sorted(places.query(polygon, "intersects"))]
        standing = inside[~(inside["year_completed"] > train.last.year)]
        storage = standing["normal_storage_acre_ft"].sum() * _MM_ON_ONE_KM2_PER_ACRE_FOOT
        rows[gauge_id] = (is_major(standing).sum(), len(standing), storage / area_km2(polygon))
        if (newest := inside.loc[is_major(inside), "year_completed"].max()) >= train.first.year:
            changed.append(f"{gauge_id} ({newest:.0f})")
    columns = [*DAM_COUNTS, "dam_storage_mm"]
    table = pd.DataFrame(list(rows.values()), list(rows), columns, dtype=float)
    note = (
        f"A major dam was completed after training starts at {listed(changed, most=20)}: "
        "the record mixes two regimes."
    )
    return table, [note] * bool(changed)


def storage_growth_notes(storage_mm: pd.DataFrame, train: Period) -> list[str]:
    """`storage_mm` is by gauge, and by the year before which it stood."""
    since = storage_mm[[year for year in storage_mm if int(str(year)) >= train.first.year]]
    if since.empty:
        return []
    first_mm, last_mm = since.iloc[:, 0], since.iloc[:, -1]
    has_grown = last_mm - first_mm >= first_mm.clip(lower=_LEAST_NEW_STORAGE_MM)
    note = (
        f"Reservoir storage has at least doubled since {since.columns[0]} at "
        f"{listed(since.index[has_grown], most=20)}: the record may mix two regimes."
    )
    return [note] * bool(has_grown.any())
