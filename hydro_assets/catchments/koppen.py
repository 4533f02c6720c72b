"""Köppen-Geiger climate classes from monthly means, by the rules of Kottek and others (2006)."""

import numpy as np
from numpy.typing import NDArray

_APRIL_TO_SEPTEMBER = (np.arange(12) >= 3) & (np.arange(12) < 9)


def koppen_classes(
    precipitation_mm: NDArray[np.floating], temperature_c: NDArray[np.floating]
) -> NDArray[np.str_]:
    """For rows of twelve months from January. A row with a gap has no class."""
    hottest, coldest, mean_c = (f(temperature_c, axis=1) for f in (np.max, np.min, np.mean))
    is_northern = temperature_c[:, _APRIL_TO_SEPTEMBER].mean(axis=1) >= mean_c
    is_summer = is_northern[:, None] == _APRIL_TO_SEPTEMBER
    summer, winter = (precipitation_mm[half].reshape(-1, 6) for half in (is_summer, ~is_summer))
    yearly, driest = precipitation_mm.sum(axis=1), precipitation_mm.min(axis=1)
    seasons = [winter.sum(axis=1) >= yearly * 2 / 3, summer.sum(axis=1) >= yearly * 2 / 3]
    dryness_mm = 2 * mean_c + np.select(seasons, [0, 28], 14)

    summer_low, winter_low = summer.min(axis=1), winter.min(axis=1)
    dry_summer = (summer_low < np.minimum(winter_low, 40)) & (winter.max(axis=1) > 3 * summer_low)
    dry_winter = (winter_low < summer_low) & (summer.max(axis=1) > 10 * winter_low)
    warmth = [hottest >= 22, (temperature_c >= 10).sum(axis=1) >= 4, coldest > -38]
    temperate = (
        np.where(coldest > -3, "C", "D")
        + np.select([dry_summer, dry_winter], ["s", "w"], "f")
        + np.select(warmth, ["a", "b", "c"], "d")
    )
    arid = np.where(yearly > 5 * dryness_mm, "BS", "BW") + np.where(mean_c >= 18, "h", "k")
    tropical = [driest >= 60, yearly >= 25 * (100 - driest), summer_low < winter_low]
    return np.select(
        [np.isnan(yearly + mean_c), hottest < 10, yearly < 10 * dryness_mm, coldest >= 18],
        [
            "",
            np.where(hottest < 0, "EF", "ET"),
            arid,
            np.select(tropical, ["Af", "Am", "As"], "Aw"),
        ],
        temperate,
    )
