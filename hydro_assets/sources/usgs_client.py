"""One query of the USGS Water Data API v1 through `dataretrieval`, bounded, with named faults."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import anyio
import httpx
import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.sources import web
from hydro_assets.sources.web import USGS_URL, ServiceError, Web

_MOST_PAGES = 500
_CLIENT_DEFAULTS = threading.Lock()
logging.getLogger("dataretrieval").setLevel(logging.ERROR)  # it repeats what it raises


@dataclass(frozen=True)
class UsgsClient:
    url: str = field(default_factory=lambda: os.environ.get("HYDRO_USGS_URL") or USGS_URL)
    patience: Web = field(default_factory=Web)

    @property
    def sends_key(self) -> bool:
        return self.url == USGS_URL

    @property
    def _name(self) -> str:
        return f"USGS at {web.without_secrets(self.url)}"

    def _ask(
        self,
        collection: str,
        fields: list[str],
        gauge_ids: Sequence[str] | None = None,
        **query: Any,
    ) -> pd.DataFrame:
        """Naming the fields makes pages smaller, and spares a request after an empty answer."""
        import dataretrieval
        from dataretrieval import waterdata

        if gauge_ids is not None:
            if not len(gauge_ids):  # the client would ask for the whole nation
                return pd.DataFrame(columns=fields)
            query["monitoring_location_id"] = [f"USGS-{gauge_id}" for gauge_id in gauge_ids]
        redirect: dict[str, Any] = {} if self.sends_key else {"base_url": self.url}
        try:
            settings = waterdata.WaterdataConfiguration(
                retries=self.patience.retries, concurrency=2, **redirect
            )
            with (
                dataretrieval.configure(dataretrieval.Configuration(progress=False), settings),
                self._bounds(),
            ):
                get = getattr(waterdata, f"get_{collection}")
                rows = pd.DataFrame(get(properties=fields, convert_type=False, **query)[0])
        except dataretrieval.exceptions.ConfigurationError as error:
            raise HydroError(
                f"{self._name} cannot be used: {web.without_secrets(str(error))}"
            ) from None
        except (
            dataretrieval.exceptions.DataRetrievalError,
            httpx.HTTPError,
            TimeoutError,
        ) as error:
            raise self._explained(error) from None
        return rows.reindex(columns=list(dict.fromkeys([*fields, *rows.columns])))

    @contextmanager
    def _bounds(self) -> Iterator[None]:
        """The client has no setting for its timeout or pages, and takes any JSON for an empty page."""
        from dataretrieval.transport.http import HTTPX_ASYNC_DEFAULTS as defaults

        page_numbers = count(1)

        async def check(response: httpx.Response) -> None:
            with anyio.fail_after(web.TIMEOUTS_PER_RESPONSE * self.patience.timeout_s):
                body = await response.aread()
            if next(page_numbers) > _MOST_PAGES:
                raise ServiceError(self._name, f"sent over {_MOST_PAGES} pages for one query", 200)
            if response.is_success and b'"features"' not in body:
                what = "an HTML page" if web.is_web_page(body) else "something else"
                raise ServiceError(self._name, f"sent {what} in place of data", 200)

        with _CLIENT_DEFAULTS:
            before = dict(defaults)
            hooks = {**before["event_hooks"], "response": [check]}
            defaults.update(timeout=self.patience.timeout_s, event_hooks=hooks)
            try:
                yield
            finally:
                defaults.update(before)

    def _explained(self, error: BaseException) -> ServiceError:
        """The first cause, in place of the client's advice to programmers."""
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, ServiceError):
                return cause
            if isinstance(cause, httpx.TransportError | TimeoutError):
                return ServiceError(self._name, web.silence_text(cause, self.patience.timeout_s))
            if (status := getattr(cause, "status_code", None)) and not cause.__cause__:
                detail = {
                    429: "its hourly quota is used up; a free key in API_USGS_PAT raises it",
                    403: "check the key in API_USGS_PAT",
                }.get(status, str(cause).partition(": ")[2].partition(" (URL")[0].rstrip("."))
                wait_s = getattr(cause, "retry_after", None)
                return ServiceError(
                    self._name, f"{web.status_text(status)} ({detail})", status, wait_s
                )
            error, cause = cause, cause.__cause__
        return ServiceError(self._name, f"sent an answer that cannot be read ({error})", 200)
