"""What makes a basin odd: one statistic and one limit for each rule. Odd basins are kept."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Rule:
    """`detail` is formatted with the offending value of `statistic`."""

    suite: str
    problem: str
    statistic: str
    highest: float
    detail: str


RULES = (
    Rule(
        "flow", "runoff above rainfall", "runoff_ratio", 1, "runoff is {:.2f} times precipitation"
    ),
    Rule("flow", "flat line", "longest_flat_days", 60, "the same non-zero flow for {:.0f} days"),
    Rule("flow", "spike", "spike_count", 0, "{:.0f} one-day peak(s) with no rain or snowmelt"),
    Rule("flow", "gaps in flow", "missing_flow_fraction", 0.1, "{:.0%} of days have no flow value"),
    Rule(
        "flow",
        "rounded to zero",
        "doubtful_zero_fraction",
        0.1,
        "{:.0%} of days are zero in a record rounded to 0.01 mm/day, and may be low flows",
    ),
    Rule("forcing", "gaps in forcing", "missing_forcing_days", 0, "days with no forcing: {:.0f}"),
    Rule(
        "forcing",
        "impossible evaporation",
        "evaporation_mm_per_year",
        3000,
        "potential evaporation is {:,.0f} mm a year",
    ),
    Rule(
        "forcing",
        "flat temperature",
        "longest_flat_temperature_days",
        10,
        "the same temperature for {:.0f} days",
    ),
    Rule(
        "catchment",
        "areas disagree",
        "area_mismatch_fraction",
        0.1,
        "the basin's area and the gauge's drainage area differ by {:.0%}",
    ),
)


def gauge_statistics(
    flow_mm: pd.DataFrame, forcing: xr.Dataset, attributes: pd.DataFrame, in_use: NDArray[np.bool_]
) -> pd.DataFrame:
    """The rules' statistics for each gauge. `in_use` marks the days that count towards gaps."""
    rows = []
    weather = {str(name): values.to_numpy() for name, values in forcing.data_vars.items()}
    for index, flow in enumerate(flow_mm.to_numpy()):
        rain = weather["precipitation"][index]
        temperature = weather["temperature_mean"][index]
        paired = np.isfinite(flow + rain)
        complete = np.isfinite(rain + temperature)
        evaporation = weather.get("potential_evaporation", np.full((index + 1, 1), np.nan))[index]
        rows.append(
            {
                "runoff_ratio": flow[paired].sum() / max(rain[paired].sum(), 1e-9),
                "longest_flat_days": _longest_repeat(flow, ignored=flow <= 0.05),
                "spike_count": _unexplained_spikes(flow, rain),
                "missing_flow_fraction": np.isnan(flow[in_use]).mean(),
                "doubtful_zero_fraction": _doubtful_zero_fraction(flow[np.isfinite(flow)]),
                "missing_forcing_days": (~complete[in_use]).sum(),
                "evaporation_mm_per_year": pd.Series(evaporation).mean() * DAYS_PER_YEAR,
                "longest_flat_temperature_days": _longest_repeat(temperature, ignored=~complete),
            }
        )
    statistics = pd.DataFrame(rows, index=flow_mm.index, dtype=float)
    other_areas = attributes.reindex(columns=["gauge_area_km2", "polygon_area_km2"])
    mismatches = (other_areas.rdiv(attributes["area_km2"], axis=0) - 1).abs()
    statistics["area_mismatch_fraction"] = mismatches.max(axis=1).fillna(0)
    return statistics.round(4)


def _longest_repeat(values: NDArray[np.floating], ignored: NDArray[np.bool_]) -> int:
    """Trickles are ignored by the caller: they really do stay at the gauge's resolution."""
    repeats = np.r_[False, (values[1:] == values[:-1]) & ~ignored[1:], False]
    edges = np.flatnonzero(np.diff(repeats))
    return int((edges[1::2] - edges[::2]).max(initial=0)) + 1


def _unexplained_spikes(flow_mm: NDArray[np.floating], rain_mm: NDArray[np.floating]) -> int:
    """Days ten times both neighbours, with more runoff than the rain of the days around them.

    Snowmelt lasts longer than a day, so it is not caught. Rain on the day after counts, since
    gauge and rain days are often offset.
    """
    nearby_rain_mm = np.convolve(np.nan_to_num(rain_mm), np.ones(5))[2 : len(flow_mm)]
    peak, neighbours = flow_mm[1:-1], np.maximum(flow_mm[:-2], flow_mm[2:])
    return int(((peak > 10 * neighbours) & (peak > np.maximum(nearby_rain_mm, 2))).sum())


def _doubtful_zero_fraction(flow_mm: NDArray[np.floating]) -> float:
    is_rounded = flow_mm.size > 0 and np.allclose(flow_mm, flow_mm.round(2), atol=1e-6, rtol=0)
    return float((flow_mm == 0).mean()) if is_rounded else 0.0
