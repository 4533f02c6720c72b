"""Zarr over HTTP. Import it where it is used: Zarr is slow to load."""

import asyncio
import base64
import os
from typing import Any, NoReturn

from zarr.abc.store import Store
from zarr.core.buffer import Buffer, BufferPrototype

from hydro_assets.sources.web import ServiceError, Web, may_send_key, without_secrets


def _key_headers(url: str) -> dict[str, str]:
    cds_key, hub_token = (os.environ.get(name, "").strip() for name in ("CDSAPI_KEY", "EDH_TOKEN"))
    if cds_key and may_send_key(url, "arco.datastores.ecmwf.int"):
        return {"Authorization": f"Bearer {cds_key}"}
    if hub_token and may_send_key(url, "data.earthdatahub.destine.eu"):
        return {"Authorization": "Basic " + base64.b64encode(f"edh:{hub_token}".encode()).decode()}
    return {}


class WebStore(Store):
    """A read-only Zarr store with our retries and messages. An absent chunk means no data."""

    supports_writes = supports_deletes = supports_listing = False

    def __init__(self, url: str, web: Web) -> None:
        super().__init__(read_only=True)
        self.url, self.web = url, web

    def __repr__(self) -> str:
        return without_secrets(self.url)

    def __eq__(self, other: object) -> bool:
        return self is other

    def fetch(self, key: str, headers: dict[str, str] | None = None) -> bytes | None:
        try:
            return self.web.get(
                "The Zarr store",
                f"{self.url}/{key}",
                None,
                _key_headers(self.url) | (headers or {}),
            )
        except ServiceError as error:
            if error.status == 404:
                return None
            if error.status in (401, 403):
                cause = f"{error.cause}: check CDSAPI_KEY or EDH_TOKEN, and accept the licence"
                raise ServiceError(
                    f"The Zarr store at {without_secrets(self.url)}", cause, error.status
                ) from None
            raise

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: Any = None
    ) -> Buffer | None:
        headers = {}
        if byte_range is not None:  # part of a shard
            suffix, end = getattr(byte_range, "suffix", None), getattr(byte_range, "end", None)
            start = getattr(byte_range, "start", getattr(byte_range, "offset", ""))
            headers["Range"] = f"bytes={start}-{suffix or ('' if end is None else end - 1)}"
        body = await asyncio.to_thread(self.fetch, key, headers)
        return None if body is None else prototype.buffer.from_bytes(body)

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Any
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, byte_range) for key, byte_range in key_ranges]

    def _unsupported(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("A web store is only read, by key.")

    exists = set = delete = list = list_prefix = list_dir = _unsupported
