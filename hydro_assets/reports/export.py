"""A forecast as CSV, Parquet or CF NetCDF."""

import io
import re
from pathlib import Path

import pandas as pd
import xarray as xr

from hydro_assets.catchments.runoff import flow_in
from hydro_assets.errors import HydroError
from hydro_assets.store.objects import write_atomically

_FLOWS = {"value": "expected", "q05": "5% quantile", "q95": "95% quantile"}
_CF = {
    "cfs": ("water_volume_transport_in_river_channel", "ft3 s-1"),
    "m3/s": ("water_volume_transport_in_river_channel", "m3 s-1"),
    "mm/day": ("runoff_flux", "kg m-2 d-1"),
}
_QUANTITIES = {
    "daily": ("daily mean flow", "time: mean"),
    "stage": ("river stage", None),
    "correction": ("corrected flow", None),
    "outlook": ("monthly flow", None),
}
_MONTH = "month"
# Spreadsheets run a cell that starts like a formula.
FORMULA = r"^([=@\t\r]|[-+].*[^\d.])"


def inert(text: str) -> str:
    """For a cell of a CSV file."""
    return re.sub(FORMULA, r"'\1", text)


def in_unit(rows: pd.DataFrame, area_km2: pd.Series[float], unit: str) -> pd.DataFrame:
    """Rows of `forecasts`. `area_km2` follows them."""
    flows = {
        name: flow_in(unit, rows[name].to_numpy(float), area_km2.to_numpy()).astype("f4")
        for name in _FLOWS
    }
    return rows.assign(**flows, unit=unit)


def with_seasons(months: pd.DataFrame, seasons: pd.DataFrame) -> pd.DataFrame:
    """An outlook's rows, and below them its seasons' volumes. `target` tells them apart."""
    months = months.assign(target=_MONTH, last_month=months["valid_time"])
    own = seasons[["target", "valid_time", "last_month", "unit", *_FLOWS]]
    shared = months.drop(columns=own.columns).head(1)
    return pd.concat([months, shared.merge(own, how="cross")], ignore_index=True)


def export(rows: pd.DataFrame, places: pd.DataFrame | None, path: Path) -> None:
    """`rows` has a column `simulated`. `places` has each gauge's latitude and longitude."""
    match path.suffix.lower():
        case ".csv":
            safe = rows.assign(**{name: rows[name].map(inert) for name in ("gauge_id", "unit")})
            data = safe.to_csv(index=False, lineterminator="\n").encode()
        case ".parquet":
            rows.to_parquet(sink := io.BytesIO(), index=False)
            data = sink.getvalue()
        case ".nc":
            data = bytes(_dataset(rows, places).to_netcdf(engine="netcdf4"))
        case _:
            raise HydroError(f"{path} must end in .csv, .parquet or .nc.")
    write_atomically(path, data)


def _dataset(rows: pd.DataFrame, places: pd.DataFrame | None) -> xr.Dataset:
    if rows["forecast_id"].nunique() > 1:
        raise HydroError("A NetCDF file holds one forecast. Name its id.")
    first = rows.iloc[0]
    is_season = rows.get("target", pd.Series(_MONTH, rows.index)) != _MONTH
    flows = (
        rows[~is_season]
        .rename(columns={"valid_time": "time"})
        .astype({"gauge_id": object})
        .set_index(["gauge_id", "time"])
    )
    dataset = flows[list(_FLOWS)].to_xarray()
    quantity, method = _QUANTITIES[first["product"]]
    standard_name, units = _CF.get(first["unit"], (None, first["unit"]))
    for name, meaning in _FLOWS.items():
        about = {"standard_name": standard_name, "units": units, "cell_methods": method}
        dataset[name].attrs = {key: text for key, text in about.items() if text}
        dataset[name].attrs["long_name"] = f"{quantity}, {meaning}"
    dataset.coords["issue_time"] = (
        (),
        first["issue_time"],
        {"standard_name": "forecast_reference_time"},
    )
    if places is not None:
        own = places.reindex(dataset.indexes["gauge_id"])
        for name, direction in (("latitude", "north"), ("longitude", "east")):
            about = {"standard_name": name, "units": f"degrees_{direction}"}
            dataset.coords[name] = "gauge_id", own[f"{name}_deg"].to_numpy(), about
    dataset["gauge_id"].attrs["cf_role"], dataset["time"].attrs["standard_name"] = (
        "timeseries_id",
        "time",
    )
    if is_season.any():
        dataset = dataset.merge(_volumes(rows[is_season]))
    word = quantity.split()[-1]
    return dataset.rename(value=word, q05=f"{word}_q05", q95=f"{word}_q95").assign_attrs(
        Conventions="CF-1.11",
        featureType="timeSeries",
        title=f"{quantity.capitalize()}: {first['kind']} for {first['region']}"
        + " (simulated data)" * bool(first["simulated"]),
        forecast_id=first["forecast_id"],
    )


def _volumes(seasons: pd.DataFrame) -> xr.Dataset:
    variables = {
        "volume" if name == "value" else f"volume_{name}": (
            ("gauge_id", "season"),
            [seasons[name].to_numpy()],
            {"long_name": f"seasonal volume, {meaning}", "units": seasons["unit"].iloc[0]},
        )
        for name, meaning in _FLOWS.items()
    }
    labels = {
        "season": seasons["target"].to_numpy(object),
        "first_month": ("season", seasons["valid_time"].to_numpy()),
        "last_month": ("season", seasons["last_month"].to_numpy()),
    }
    return xr.Dataset(variables, labels)
