"""GEFS and GFS as dynamical.org lays them out: by run, member, lead, latitude and longitude."""

import json
from pathlib import Path
from typing import Any

import xarray as xr

from hydro_assets.errors import HydroError
from hydro_assets.sources.web import ServiceError, Web, is_url, without_secrets

COLLECTIONS = {"gefs": "noaa-gefs-forecast-35-day", "gfs": "noaa-gfs-forecast"}
_UNITS = {
    "precipitation_surface": ("kg m-2 s-1", "mm/s"),
    "temperature_2m": ("degree_Celsius", "C", "degC"),
}
AXES = ("init_time", "ensemble_member", "lead_time", "latitude", "longitude")


def resolve(catalog_url: str, name: str, web: Web) -> str:
    """The address of a collection's store, from the STAC catalogue."""
    body = web.get("The forecast catalogue", f"{catalog_url}/{COLLECTIONS[name]}/collection.json")
    try:
        addresses = [str(asset["href"]) for asset in json.loads(body)["assets"].values()]
        # Plain Zarr needs no further library.
        return min(filter(is_url, addresses), key=lambda each: "icechunk" in each)
    except ValueError, KeyError, TypeError, AttributeError:
        raise ServiceError("The forecast catalogue", f"gave no address for {name}", 200) from None


def open_runs(address: str, web: Web) -> xr.Dataset:
    """Lazily. A single run is an ensemble of one."""
    where = without_secrets(address)
    try:
        runs = xr.open_dataset(
            _store(address.rstrip("/"), web),
            engine="zarr",
            chunks=None,
            cache=False,
            decode_timedelta=True,
            consolidated=False if not is_url(address) or "icechunk" in address else None,
        )
    except (OSError, ValueError) as error:
        raise HydroError(
            without_secrets(f"Cannot open the weather forecasts at {where}: {error}")
        ) from None
    for name, units in _UNITS.items():
        if (
            name not in runs
            or runs[name].attrs.get("units") not in units
            or set(AXES) - {"ensemble_member"} - set(runs[name].dims)
        ):
            raise HydroError(
                f"{where} has no {name} in {units[0]} by init_time, lead_time, latitude and longitude."
            )
    return runs[list(_UNITS)]


def _store(address: str, web: Web) -> Any:
    from hydro_assets.sources.web_store import WebStore

    if not address.endswith(".icechunk"):
        return WebStore(address, web) if is_url(address) else Path(address)
    import icechunk

    try:
        storage = (
            icechunk.http_storage(address)
            if is_url(address)
            else icechunk.local_filesystem_storage(address)
        )
        return icechunk.Repository.open(storage).readonly_session("main").store
    except icechunk.IcechunkError as error:
        raise OSError(str(error).strip().splitlines()[0]) from None
