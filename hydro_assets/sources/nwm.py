"""One reach of the National Water Model: its retrospective Zarr stores, and its latest forecast."""

import json
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hydro_assets.errors import HydroError
from hydro_assets.sources.era5 import open_datasets
from hydro_assets.sources.gauge_ids import id_key
from hydro_assets.sources.web import ServiceError, Web, is_url, without_secrets
from hydro_assets.units import m3_per_s_in

_SHORTEST_SPAN_HOURS = 2500


@dataclass(frozen=True)
class Retrospective:
    address: str
    store: xr.Dataset

    @property
    def hours(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.store.indexes["time"]).as_unit("us")

    def reach_at(self, gauge_id: str) -> int:
        """The store's gauge ids are bytes, padded with blanks."""
        ids = self.store["gage_id"].to_numpy() if "gage_id" in self.store else np.array([b""])
        ids = np.char.lstrip(np.char.strip(ids.astype("S")), b"0")
        found = np.flatnonzero(ids == id_key(gauge_id).encode())
        if len(found) != 1:
            raise HydroError(
                f"{self.address} has {len(found) or 'no'} reaches at gauge {gauge_id}. "
                "Give the reach's number, as in --nwm 3.0@23894572."
            )
        return int(self.store["feature_id"][found[0]])

    def flow_at(self, reach: int) -> xr.DataArray:
        """Nothing is fetched until its values are asked for."""
        found = np.flatnonzero(self.store["feature_id"].to_numpy() == reach)
        if not found.size:
            raise HydroError(f"{self.address} has no reach {reach}. Check its number.")
        return self.store["streamflow"].isel(feature_id=found[0])

    def download_bytes(self, first: pd.Timestamp) -> int:
        """Before compression. A chunk holds thousands of reaches, and comes whole."""
        chunks, count = self._chunks, len(self.hours)
        skipped = int(self.hours.searchsorted(first)) // chunks["time"]
        chunk_count = (math.ceil(count / chunks["time"]) - skipped) * (first <= self.hours[-1])
        item_bytes = np.dtype(self.store["streamflow"].encoding["dtype"]).itemsize
        return int(chunk_count * chunks["time"] * chunks.get("feature_id", 1) * item_bytes)

    def spans(self, reach: int, first: pd.Timestamp) -> Iterator[pd.Series[float]]:
        """Flow in m3/s from `first` on. Spans end where chunks do, so each chunk is read once."""
        flow, hours, chunk_hours = self.flow_at(reach), self.hours, self._chunks["time"]
        span_hours = chunk_hours * math.ceil(_SHORTEST_SPAN_HOURS / chunk_hours)
        scale = m3_per_s_in(units := flow.attrs.get("units", "m3 s-1"))
        if scale is None:
            raise HydroError(f"{self.address} has streamflow in {units}, where NWM has m3 s-1.")
        start = int(hours.searchsorted(first))
        while start < len(hours):
            rows = slice(start, start := (start // span_hours + 1) * span_hours)
            try:
                values = flow[rows].to_numpy().astype(float)
            except (OSError, ValueError, RuntimeError) as error:
                cause = f"has a chunk after {hours[rows][0]} that cannot be read ({error})"
                raise ServiceError(self.address, cause, 200) from None
            yield pd.Series(np.where(values >= 0, values * scale, np.nan), hours[rows])

    @property
    def _chunks(self) -> dict[str, int]:
        return {"time": 1, **self.store["streamflow"].encoding.get("preferred_chunks", {})}


@contextmanager
def open_retrospective(address: str, web: Web) -> Iterator[Retrospective]:
    name = without_secrets(address)
    if not (is_url(address) or Path(address).exists()):
        raise HydroError(f"{name} does not exist. Check the path.")
    with ExitStack() as stack:
        store = next(iter(open_datasets(address, web, stack)), xr.Dataset())
        if "streamflow" not in store or set(store["streamflow"].dims) != {"time", "feature_id"}:
            raise HydroError(
                f"{name} has no streamflow by time and feature_id, as chrtout.zarr has."
            )
        hours = store.indexes.get("time")
        if not (isinstance(hours, pd.DatetimeIndex) and hours.is_monotonic_increasing):
            raise HydroError(f"{name} does not have its hours in order.")
        yield Retrospective(name, store)


@dataclass(frozen=True)
class Nwps:
    """The National Water Prediction Service, which holds only the latest issue."""

    url: str
    web: Web

    def reach_at(self, gauge_id: str) -> int:
        try:
            reach = str(self._get(f"gauges/{gauge_id}").get("reachId"))
        except ServiceError as error:
            if error.status != 404:
                raise
            reach = ""
        if not reach.isdigit():
            raise HydroError(
                f"{self._name} knows no reach at gauge {gauge_id}. Give the reach's number, as in "
                "--nwm-forecasts nwps@23894572."
            )
        return int(reach)

    def short_range(self, reach: int) -> pd.DataFrame:
        """`issue_time, valid_time, value`, in UTC and m3/s."""
        answer = self._get(f"reaches/{reach}/streamflow?series=short_range")
        try:
            series = answer["shortRange"]["series"]
            values = pd.DataFrame(series["data"]).assign(issued=series["referenceTime"])
            issued, valid = (
                pd.to_datetime(values[name], utc=True, format="ISO8601").dt.tz_localize(None)
                for name in ("issued", "validTime")
            )
            flow, scale = values["flow"].astype(float), m3_per_s_in(series["units"])
        except AttributeError, KeyError, TypeError, ValueError:
            raise ServiceError(self._name, f"sent no forecast for reach {reach}", 200) from None
        if scale is None:
            raise ServiceError(self._name, f"sent flow in '{series['units']}'", 200)
        rows = pd.DataFrame({"issue_time": issued, "valid_time": valid}, dtype="M8[us]")
        rows = rows.assign(value=flow * scale)[flow.between(0, 1e30) & (valid >= issued)]
        if rows.empty:
            raise ServiceError(self._name, f"sent no values for reach {reach}", 200)
        return rows

    @property
    def _name(self) -> str:
        return f"NWPS at {without_secrets(self.url)}"

    def _get(self, path: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.web.get("NWPS", f"{self.url}/{path}")))
        except TypeError, ValueError:
            raise ServiceError(self._name, "sent an answer that cannot be read", 200) from None
