"""A simulated river by the hour: rain, two stage gauges, flow, and an imperfect model of it."""

from pathlib import Path

import numpy as np
import pandas as pd

STAGE, UPSTREAM, RAIN = "simulated_stage", "simulated_upstream", "simulated_rain"
FLOW, NWM = "simulated_flow", "simulated_nwm"
TIME_FORMAT = "%Y-%m-%dT%H:%MZ"
_TRAVEL_HOURS = 9


def simulated_hours(day_count: int = 240, seed: int = 0) -> pd.DataFrame:
    """In m, mm and m3/s, to the end of 2020-09-30 UTC."""
    random = np.random.default_rng(seed)
    times = pd.date_range(end="2020-09-30 23:00", periods=24 * day_count, freq="h", name="time")
    is_stormy = pd.Series(random.random(len(times)) < 0.008, times).rolling(10, min_periods=1).max()
    rain = is_stormy * random.gamma(1.5, 2, len(times))

    def routed(water: pd.Series[float]) -> pd.Series[float]:
        quick = water.ewm(halflife=3).mean().ewm(halflife=8).mean()
        return 2 + 40 * quick + 20 * water.ewm(halflife=200).mean()

    upstream = routed(rain)
    flow = 1.2 * upstream.shift(_TRAVEL_HOURS).bfill().ewm(halflife=2).mean()
    storm_error = np.exp(pd.Series(random.normal(0, 2, len(times)), times).ewm(halflife=24).mean())
    table = {
        STAGE: 0.3 * flow**0.5 + random.normal(0, 0.003, len(times)),
        UPSTREAM: 0.3 * upstream**0.5 + random.normal(0, 0.003, len(times)),
        RAIN: rain,
        FLOW: flow * random.lognormal(0, 0.005, len(times)),
        NWM: 1.6 * routed(rain * storm_error).shift(_TRAVEL_HOURS + 1).bfill(),
    }
    return pd.DataFrame(table).round(3)


def write_hours(table: pd.DataFrame, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, date_format=TIME_FORMAT)
    return path
