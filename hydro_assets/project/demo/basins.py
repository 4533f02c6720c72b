"""A simulated region of snowy, rainy, ephemeral and dammed basins, written in Caravan's layout."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hydro_assets.catchments.evaporation import oudin_evaporation_mm, season_angle
from hydro_assets.errors import HydroError

Days = NDArray[np.float64]

_KINDS = pd.DataFrame(
    [
        ("snow", 39.8, -107.0, 1.0, 0.36, 6.5, 90, 0.0),
        ("dammed", 37.6, -108.6, 4.0, 0.33, 6.5, 110, 0.0),
        ("ephemeral", 33.4, -110.8, 17.0, 0.11, 11.0, 70, 0.12),
        ("rain", 35.4, -111.2, 11.0, 0.28, 9.5, 140, 0.0),
    ],
    columns=[
        *("kind", "latitude_deg", "longitude_deg", "temperature_c"),
        *("wet_day_chance", "storm_mm", "soil_mm", "channel_loss_mm"),
    ],
)


def write_simulated_basins(
    folder: Path, basin_count: int = 20, year_count: int = 16, seed: int = 0
) -> Path:
    """Time series, attributes and a table of dams. The last water year is 2020."""
    random = np.random.default_rng(seed)
    basins = _KINDS.iloc[np.arange(basin_count) % len(_KINDS)].reset_index(drop=True)
    basins["gauge_id"] = [f"simulated_{number + 1:04}" for number in range(basin_count)]
    basins[["latitude_deg", "longitude_deg"]] += random.normal(0, 0.6, (basin_count, 2))
    basins["temperature_c"] += random.normal(0, 1.5, basin_count)
    basins[["storm_mm", "soil_mm"]] *= random.uniform(0.8, 1.25, (basin_count, 2))
    days = pd.date_range(f"{2020 - year_count}-10-01", "2020-09-30")

    rain, temperature = _weather(basins, days, random)
    evaporation = oudin_evaporation_mm(
        pd.DataFrame(temperature, columns=days), basins["latitude_deg"]
    ).to_numpy()
    # The river answers to the true rain, which the recorded rain only approximates.
    flow = _flow(
        basins, days, rain * random.lognormal(0, 0.25, rain.shape), temperature, evaporation
    )
    flow *= random.lognormal(0, 0.04, flow.shape)
    flow[0, len(days) // 5 : len(days) // 3] = np.nan  # an outage, for the checks to find

    series_folder = folder / "timeseries/csv/simulated"
    attribute_folder = folder / "attributes/simulated"
    try:
        for made in (series_folder, attribute_folder):
            made.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HydroError(f"Cannot make {folder}: {error.strerror}. Name another folder.") from None
    for row, gauge_id in enumerate(basins["gauge_id"]):
        series = {
            "total_precipitation_sum": rain[row].round(2),
            "temperature_2m_mean": temperature[row].round(2),
            "potential_evaporation_sum": evaporation[row].round(2),
            "streamflow": flow[row].round(4),
        }
        pd.DataFrame(series, days).to_csv(series_folder / f"{gauge_id}.csv", index_label="date")
    attributes = {
        "gauge_id": basins["gauge_id"],
        "gauge_name": "Simulated " + basins["kind"] + " basin",
        "gauge_lat": basins["latitude_deg"].round(4),
        "gauge_lon": basins["longitude_deg"].round(4),
        "area": random.lognormal(5.5, 0.8, basin_count).round(1),
    }
    pd.DataFrame(attributes).to_csv(
        attribute_folder / "attributes_other_simulated.csv", index=False
    )
    dam_count = (basins["kind"] == "dammed").astype(int)
    dams = {"MAJ_NDAMS_2009": dam_count, "NDAMS_2009": dam_count, "STOR_NOR_2009": 150 * dam_count}
    pd.DataFrame({"STAID": basins["gauge_id"], **dams}).to_csv(
        folder / "simulated_hydromod_dams.csv", index=False
    )
    return folder


def _weather(
    basins: pd.DataFrame, days: pd.DatetimeIndex, random: np.random.Generator
) -> tuple[Days, Days]:
    shape = (len(basins), len(days))
    winter = np.cos(season_angle(days) - 0.3)
    wetness = random.lognormal(0, 0.2, days.year.nunique())[days.year - days.year[0]]
    is_wet = random.random(shape) < basins[["wet_day_chance"]].to_numpy() * (1 + 0.3 * winter)
    rain = is_wet * random.gamma(0.8, 1.25, shape) * basins[["storm_mm"]].to_numpy() * wetness
    spells = pd.DataFrame(random.normal(0, 9, shape[::-1])).ewm(alpha=0.25).mean().to_numpy().T
    return rain, basins[["temperature_c"]].to_numpy() - 11 * winter + spells


def _flow(
    basins: pd.DataFrame, days: pd.DatetimeIndex, rain: Days, temperature: Days, evaporation: Days
) -> Days:
    """A degree-day snowpack, a soil bucket, two linear stores, and a reservoir if dammed."""
    capacity, loss = basins["soil_mm"].to_numpy(), basins["channel_loss_mm"].to_numpy()
    is_dammed = (basins["kind"] == "dammed").to_numpy()
    slow_share = np.where(loss > 0, 0.05, 0.5)
    snow, soil, fast, slow, reservoir = np.zeros((5, len(basins)))
    flow = np.empty_like(rain)
    for day, irrigation in enumerate(np.maximum(-np.cos(season_angle(days) - 0.5), 0)):
        snowfall = rain[:, day] * (temperature[:, day] < 0)
        melt = np.clip(2.5 * temperature[:, day], 0, snow)
        snow += snowfall - melt
        water = rain[:, day] - snowfall + melt
        runoff = water * np.minimum(soil / capacity, 1) ** 2.5
        soil += water - runoff - evaporation[:, day] * np.minimum(soil / capacity, 1)
        fast, slow = 0.6 * fast + (1 - slow_share) * runoff, 0.97 * slow + slow_share * runoff
        inflow = np.maximum(0.4 * fast + 0.03 * slow - loss, 0)
        reservoir += inflow
        release = reservoir * (0.003 + 0.012 * irrigation) + 0.2 * np.maximum(reservoir - 150, 0)
        reservoir -= release
        flow[:, day] = np.where(is_dammed, release, inflow)
    return flow
