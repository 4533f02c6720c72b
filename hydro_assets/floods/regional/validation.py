"""Treating gauges as if they were ungauged, and scoring the estimates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hydro_assets.floods.regional.gauged import Floats, Gauged, Rows
from hydro_assets.floods.regional.places import points_km
from hydro_assets.quality.catchment_columns import CENTROID, OUTLET

RANDOM, SPATIAL = "random", "spatial"
_SPATIAL_FOLDS, _HALVINGS = 4, 4
_MORAN_NEIGHBOURS, _MORAN_SHUFFLES = 8, 999


def random_quarter(gauge_count: int, seed: int) -> Rows:
    """The test rows of a 75/25 split."""
    return np.sort(np.random.default_rng(seed).permutation(gauge_count)[: round(gauge_count / 4)])


def spatial_folds(catchments: pd.DataFrame, seed: int) -> list[Rows]:
    """The map is cut into 16 blocks of equally many gauges, and a fold takes four at random.

    So a gauge's neighbours, upstream and down, are mostly left out with it. Without coordinates
    there are no folds.
    """
    points = points_km(catchments, CENTROID, OUTLET)
    if not points.any():
        return []

    def halves(rows: Rows) -> list[Rows]:
        centred = points[rows] - points[rows].mean(axis=0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        return np.array_split(rows[np.argsort(along, kind="stable")], 2)

    blocks = [np.arange(len(points))]
    for _ in range(_HALVINGS):
        blocks = [half for block in blocks for half in halves(block)]
    dealt = np.random.default_rng(seed).permutation(len(blocks)).reshape(_SPATIAL_FOLDS, -1)
    return [np.sort(np.concatenate([blocks[each] for each in fold])) for fold in dealt]


def beside_at_site(estimates: pd.DataFrame, gauged: Gauged) -> pd.DataFrame:
    """Adds `at_site_cfs`, and the estimate's `error_percent` against it."""
    rows = estimates.astype({"model": "str", "catchment_id": "str", "caution": "str"})
    gauges = gauged.log_flows.index.get_indexer(pd.Index(rows["catchment_id"]))
    periods = gauged.log_flows.columns.get_indexer(pd.Index(rows["return_period_years"]))
    at_site_cfs = 10 ** gauged.log_flows.to_numpy()[gauges, periods]
    return rows.assign(
        at_site_cfs=at_site_cfs, error_percent=100 * (rows["flow_cfs"] / at_site_cfs - 1)
    )


def scores(rows: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """For each group of the rows that `beside_at_site` gives."""
    log_at_site = rows["at_site_cfs"].apply(np.log10)
    is_covered = rows["at_site_cfs"].between(rows["lower_cfs"], rows["upper_cfs"])
    groups = rows.assign(
        size=rows["error_percent"].abs(),
        square=(rows["flow_cfs"].apply(np.log10) - log_at_site) ** 2,
        log_at_site=log_at_site,
        covered=100 * is_covered.astype(float).where(rows["lower_cfs"].notna()),
    ).groupby(list(by))
    variance = groups["log_at_site"].var(ddof=0)
    table = {
        "gauge_count": groups.size(),
        "median_error_percent": groups["size"].median(),
        "mean_error_percent": groups["size"].mean(),
        "median_bias_percent": groups["error_percent"].median(),
        "log_rmse": groups["square"].mean() ** 0.5,
        "log_r2": 1 - groups["square"].mean() / variance.where(variance > 0),
        "coverage_percent": groups["covered"].mean(),
    }
    return pd.DataFrame(table).reset_index()


def morans_i(values: Floats, points: Floats) -> tuple[float, float]:
    """Among each point's eight nearest, and the chance of one so high if the values were shuffled."""
    from scipy.spatial import KDTree

    if len(values) <= _MORAN_NEIGHBOURS + 1 or not points.any() or not np.ptp(values):
        return np.nan, np.nan
    near = KDTree(points).query(points, _MORAN_NEIGHBOURS + 1)[1]
    # Points that coincide come in any order, so a point need not be first among its own nearest.
    self_last = np.argsort(near == np.arange(len(near))[:, None], axis=1, kind="stable")
    neighbours = np.take_along_axis(near, self_last[:, :-1], axis=1)
    centred = np.tile(values - values.mean(), (_MORAN_SHUFFLES + 1, 1))
    centred[1:] = np.random.default_rng(0).permuted(centred[1:], axis=1)
    lagged = sum(centred[:, each] for each in neighbours.T) / _MORAN_NEIGHBOURS
    statistics = (centred * lagged).sum(axis=1) / (centred[0] ** 2).sum()
    return float(statistics[0]), float((statistics >= statistics[0]).mean())


def scores_with_clustering(rows: pd.DataFrame, catchments: pd.DataFrame) -> pd.DataFrame:
    """By scheme, model and return period, with Moran's I of the percentage errors."""
    key = ["scheme", "model", "return_period_years"]
    points = pd.DataFrame(points_km(catchments, OUTLET, CENTROID), catchments.index)
    clustering = [
        morans_i(group["error_percent"].to_numpy(), points.loc[group["catchment_id"]].to_numpy())
        for _, group in rows.groupby(key)
    ]
    return scores(rows, key).join(pd.DataFrame(clustering, columns=["morans_i", "morans_p"]))
