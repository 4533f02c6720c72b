"""The degree-day snowpack's two rules: what falls as snow, and how fast it melts."""

from typing import Any

import numpy as np

MELT_MM_PER_DEGREE_DAY = 2.5
ALL_SNOW_BELOW_C, ALL_RAIN_ABOVE_C = -1.0, 3.0


def snow_share(temperature_c: Any) -> Any:
    """Of the precipitation, for arrays or tables."""
    return np.clip((ALL_RAIN_ABOVE_C - temperature_c) / (ALL_RAIN_ABOVE_C - ALL_SNOW_BELOW_C), 0, 1)
