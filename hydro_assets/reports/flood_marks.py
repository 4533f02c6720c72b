"""A gauge's floods, as forecast plots mark them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from hydro_assets.sources.gauge_ids import usgs_key
from hydro_assets.units import M3_PER_FT3

_MARKED_YEARS = (2, 10, 100)


@dataclass(frozen=True)
class FloodMarks:
    """`peaks_m3s` is by return period in years. `caution` is `regulated`, `urban` or empty."""

    peaks_m3s: dict[int, float]
    caution: str


def flood_marks(quantiles: pd.DataFrame, gauge_ids: Iterable[str]) -> dict[str, FloodMarks]:
    """From at-site rows of `flood_quantiles`. Fits to daily means are no instantaneous peaks."""
    rows = quantiles[
        quantiles["return_period_years"].isin(_MARKED_YEARS) & ~quantiles["is_daily_mean"]
    ]
    ours = {usgs_key(gauge_id): gauge_id for gauge_id in gauge_ids}
    rows = rows.assign(gauge_id=rows["catchment_id"].astype("str").map(usgs_key).map(ours))
    # Where two regions hold a gauge, the first one's curve is taken whole.
    rows = rows.drop_duplicates(["gauge_id", "return_period_years"])
    return {
        str(gauge_id): FloodMarks(
            {
                int(years): flow_cfs * M3_PER_FT3
                for years, flow_cfs in zip(own["return_period_years"], own["flow_cfs"], strict=True)
            },
            own["caution"].iloc[0],
        )
        for gauge_id, own in rows.groupby("gauge_id")
    }
