"""ERA5 and ERA5-Land hourly grids, opened lazily from Zarr stores or CDS NetCDF files."""

import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.errors import HydroError, listed
from hydro_assets.sources.basin_folder import find_files
from hydro_assets.sources.web import ServiceError, Web, is_url, without_secrets

# ECMWF's short name: its long name, and the units that it may be labelled with.
VARIABLES = {
    "tp": ("total_precipitation", ("m",)),
    "t2m": ("2m_temperature", ("K",)),
    "d2m": ("2m_dewpoint_temperature", ("K",)),
    "sp": ("surface_pressure", ("Pa",)),
    "u10": ("10m_u_component_of_wind", ("m s**-1", "m s-1", "m/s")),
    "v10": ("10m_v_component_of_wind", ("m s**-1", "m s-1", "m/s")),
    "ssrd": ("surface_solar_radiation_downwards", ("J m**-2", "J m-2")),
    "ssr": ("surface_net_solar_radiation", ("J m**-2", "J m-2")),
    "sd": ("snow_depth_water_equivalent", ("m of water equivalent", "m")),
    "swvl1": ("volumetric_soil_water_layer_1", ("m**3 m**-3", "m3 m-3")),
}
_REQUIRED = ("tp", "t2m")
_ECMWF_GROUPS = {
    "007": "sfc-2m-temperature",
    "009": "sfc-pressure-precipitation",
    "008": "sfc-wind",
    "010": "sfc-radiation-heat",
    "005": "sfc-soil-water",
    "030": "sfc-snow",
}
_AXES = {"valid_time": "time", "lat": "latitude", "lon": "longitude"}
_HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Grids:
    """Each variable's pieces, by time, latitude and longitude. Where they overlap, the last wins."""

    pieces: dict[str, list[xr.DataArray]]

    @property
    def hours(self) -> pd.DatetimeIndex:
        """The span that is advertised for both rain and temperature."""
        stamps = [[piece.indexes["time"] for piece in self.pieces[name]] for name in _REQUIRED]
        first = max(min(each[0] for each in variable) for variable in stamps)
        last = min(max(each[-1] for each in variable) for variable in stamps)
        return pd.date_range(first, last, freq="h")


def ecmwf_stores(url: str) -> list[str]:
    return [
        f"{url}/cadl-arco-geo-{number}/arco/reanalysis_era5_land/{group}/geoChunked.zarr"
        for number, group in _ECMWF_GROUPS.items()
    ]


def local_files(path: Path) -> list[Path]:
    """The Zarr stores and NetCDF files that the path is or holds."""
    if path.is_file() or _is_zarr(path):
        return [path]
    found = [
        p
        for p in find_files(path, "*")
        if _is_zarr(p) or p.suffix.lower() in (".nc", ".nc4", ".zip")
    ]
    if not found:
        raise HydroError(
            f"{path} is not a Zarr store, a NetCDF file or a folder of them. Check `weather`."
        )
    return found


def _is_zarr(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zgroup"))


@contextmanager
def open_grids(addresses: Iterable[str], web: Web, fewest_cells: int = 2) -> Iterator[Grids]:
    """`fewest_cells` is along each axis: a catchment's mean needs the size of a cell."""
    pieces: dict[str, list[xr.DataArray]] = defaultdict(list)
    addresses = list(addresses)
    with ExitStack() as stack:
        for address in addresses:
            for dataset in open_datasets(address, web, stack):
                for name, piece in _pieces(dataset, without_secrets(address), fewest_cells):
                    pieces[name].append(piece)
        if lacking := [VARIABLES[name][0] for name in _REQUIRED if name not in pieces]:
            raise HydroError(
                f"There is no {' or '.join(lacking)} in {without_secrets(listed(addresses, most=2))}."
            )
        for each in pieces.values():
            each.sort(key=lambda piece: piece.attrs["is_final"])
        yield Grids(dict(pieces))


def open_datasets(address: str, web: Web, stack: ExitStack) -> list[xr.Dataset]:
    from hydro_assets.sources.web_store import WebStore

    lazily: dict[str, Any] = {"chunks": None, "cache": False, "decode_timedelta": False}
    try:
        if is_url(address):
            store: Any = WebStore(address.rstrip("/"), web)
            return [xr.open_dataset(store, engine="zarr", consolidated=True, **lazily)]
        if _is_zarr(Path(address)):
            return [xr.open_dataset(address, engine="zarr", consolidated=False, **lazily)]
        paths = [address]
        # CDS zips a request that mixes amounts and instants, whatever the file is called.
        if zipfile.is_zipfile(address):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            with zipfile.ZipFile(address) as archive:
                paths = [
                    archive.extract(name, folder)
                    for name in archive.namelist()
                    if name.endswith(".nc")
                ]
        return [stack.enter_context(xr.open_dataset(p, engine="netcdf4", **lazily)) for p in paths]
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise HydroError(
            without_secrets(f"Cannot open {address} as Zarr or NetCDF: {error}")
        ) from None


def _pieces(
    dataset: xr.Dataset, address: str, fewest_cells: int
) -> Iterator[tuple[str, xr.DataArray]]:
    dataset = dataset.rename(
        {
            old: new
            for old, new in _AXES.items()
            if old in dataset.dims and new not in dataset.variables
        }
    )
    dataset = dataset.expand_dims(
        [axis for axis in ("latitude", "longitude") if axis in dataset and not dataset[axis].ndim]
    )
    if "date" in dataset.dims:
        raise HydroError(
            f"{address} holds monthly means, which cannot give daily values. Request hourly data."
        )
    if (
        min(dataset.sizes.get(axis, 0) for axis in ("latitude", "longitude")) < fewest_cells
        or "time" not in dataset.dims
    ):
        raise HydroError(
            f"{address} is not a grid of hours, latitudes and longitudes, so the size of its cells "
            "is unknown. Request an area around the basins."
        )
    stamps = dataset.indexes["time"]
    if not isinstance(stamps, pd.DatetimeIndex) or not (
        stamps.is_monotonic_increasing and stamps.is_unique
    ):
        raise HydroError(f"{address} does not have its hours in order, each once.")
    if len(stamps) > 1 and (step := stamps.diff().min()) != _HOUR:
        raise HydroError(
            f"{address} has a value every {step / _HOUR:g} hours, which cannot give daily totals. "
            "Request all 24 hours."
        )
    # Google's axis runs from 1900 into the future, and attributes say which part is filled.
    stop = dataset.attrs.get("valid_time_stop_era5t") or dataset.attrs.get("valid_time_stop")
    dataset = dataset.sel(time=slice(dataset.attrs.get("valid_time_start"), stop))
    if not dataset.sizes["time"]:
        return

    for name, (long_name, units) in VARIABLES.items():
        if (grid := dataset.get(name, dataset.get(long_name))) is None:
            continue
        if grid.attrs.get("units", units[0]) not in units:
            raise HydroError(
                f"{address} has {name} in {grid.attrs['units']}, where ERA5 has {units[0]}."
            )
        # Older files hold final and preliminary values side by side, each empty where the other is not.
        layers = (
            [grid.isel(expver=i) for i in range(grid.sizes["expver"])]
            if "expver" in grid.dims
            else [grid]
        )
        for layer in layers:
            layer = layer.squeeze(
                [d for d in layer.dims if d not in _AXES.values() and layer.sizes[d] == 1]
            )
            if layer.ndim != 3:
                raise HydroError(
                    f"{address} has {name} by {listed(layer.dims)}. Request one surface reanalysis."
                )
            versions = np.asarray(layer.coords.get("expver", 1)).astype(int)
            chunks = grid.encoding.get("preferred_chunks", {})
            yield (
                name,
                layer.assign_attrs(
                    is_final=float((versions == 1).mean()),
                    chunks={_AXES.get(axis, axis): size for axis, size in chunks.items()},
                    first_chunk_hour=stamps[0],
                ),
            )


def metadata(url: str, web: Web) -> str:
    """A remote store's consolidated metadata, in which its axes' lengths show."""
    from hydro_assets.sources.web_store import WebStore

    for name in (".zmetadata", "zarr.json"):
        if body := WebStore(url.rstrip("/"), web).fetch(name):
            return body.decode(errors="replace")
    raise ServiceError(
        f"The Zarr store at {without_secrets(url)}", "has no consolidated metadata", 404
    )
