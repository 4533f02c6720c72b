"""Simulated monthly flows and climate indices."""

from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.outlook.arrays import Floats

TARGET, TRIBUTARY, DRIVER = "simulated_river", "simulated_tributary", "simulated_ocean"
UNIT = "million m3"
DRIVER_LAG_MONTHS = 4
_MEAN_FLOWS = np.array([30, 32, 50, 110, 260, 330, 170, 80, 55, 48, 40, 33])
_NOISE_INDICES = 5
_MISSING = -99.99


def simulate(
    year_count: int = 40, index_effect: float = 0.8, seed: int = 0, last_year: int = 2020
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Flows and indices by month. One index drives the flow four months on; the rest are noise."""
    random = np.random.default_rng(seed)
    months = pd.date_range(f"{last_year - year_count + 1}-01-01", f"{last_year}-12-01", freq="MS")

    def red_noise(persistence: float) -> Floats:
        values: Floats = random.normal(size=len(months)) * np.sqrt(1 - persistence**2)
        for month in range(1, len(months)):
            values[month] += persistence * values[month - 1]
        return values

    names = [DRIVER, *(f"simulated_noise_{number}" for number in range(1, _NOISE_INDICES + 1))]
    indices = pd.DataFrame({name: red_noise(0.6) for name in names}, months)
    wetness = red_noise(0.8) + index_effect * indices[DRIVER].shift(DRIVER_LAG_MONTHS).fillna(0)
    flows = {
        name: share * _MEAN_FLOWS[months.month - 1] * np.exp(0.35 * wetness + 0.15 * red_noise(0))
        for name, share in ((TARGET, 1), (TRIBUTARY, 0.3))
    }
    return pd.DataFrame(flows).rename_axis("month").round(2), indices.round(2)


def write_simulated_outlook(folder: Path, year_count: int = 24) -> tuple[Path, Path]:
    """Gives the table of flows, and the folder of indices in PSL's layout."""
    flows, indices = simulate(year_count)
    table, index_folder = folder / "monthly_flow.csv", folder / "indices"
    index_folder.mkdir(parents=True, exist_ok=True)
    flows.to_csv(table, date_format="%Y-%m")
    for name, values in indices.items():
        (index_folder / f"{name}.data").write_text(psl_text(values))
    return table, index_folder


def psl_text(values: pd.Series[float]) -> str:
    """Of whole calendar years."""
    years = pd.DatetimeIndex(values.index).year[::12]
    rows = values.fillna(_MISSING).to_numpy().reshape(-1, 12)
    lines = [
        f"{year}" + "".join(f"{value:8.2f}" for value in row)
        for year, row in zip(years, rows, strict=True)
    ]
    return "\n".join([f"{years[0]} {years[-1]}", *lines, f"{_MISSING}", "Simulated data\n"])
