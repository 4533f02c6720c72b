"""Simulated annual peaks and catchment descriptors."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_simulated_floods(
    folder: Path, gauge_count: int = 60, ungauged_count: int = 20, seed: int = 0
) -> tuple[Path, Path]:
    """A table of peaks, and one of descriptors for those gauges and for ungauged catchments."""
    random, count = np.random.default_rng(seed), gauge_count + ungauged_count
    north, east = random.uniform(34, 41, count), random.uniform(-112, -105, count)
    area_km2, rain_mm = random.lognormal(5.5, 1.2, count), random.lognormal(6.4, 0.35, count)
    forest_percent = random.uniform(5, 95, count)
    catchments = pd.DataFrame(
        {
            "catchment_id": [f"simulated_creek_{number + 1:03}" for number in range(count)],
            "name": "Simulated catchment",
            "river_basin": np.where(north > 37.5, "north", "south"),
            "koppen": np.where(rain_mm < 500, "BSk", "Dfb"),
            "latitude_deg": north,
            "longitude_deg": east,
            "area_km2": area_km2,
            "precipitation_mm": rain_mm,
            "forest_percent": forest_percent,
            "elevation_m": random.uniform(900, 3200, count),  # of no effect, for models to ignore
        }
    )
    storminess = 0.15 * np.sin(north / 1.5) * np.cos(east / 1.5)
    log_mean = 1.2 + 0.75 * np.log10(area_km2) + 1.4 * np.log10(rain_mm / 600) + storminess
    log_mean += random.normal(0, 0.06, count) - 0.003 * forest_percent
    log_std = 0.25 * (600 / rain_mm) ** 0.4
    gauge = np.arange(gauge_count).repeat(random.integers(25, 70, gauge_count))
    peaks = pd.DataFrame(
        {
            "gauge_id": catchments["catchment_id"].to_numpy()[gauge],
            "water_year": 2020 - pd.Series(gauge).groupby(gauge).cumcount(),
            "peak_cfs": 10 ** random.normal(log_mean[gauge], log_std[gauge]),
        }
    )
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "simulated_peaks.csv", folder / "simulated_catchments.csv"
    peaks.round(1).to_csv(paths[0], index=False)
    catchments.round(4).to_csv(paths[1], index=False)
    return paths
