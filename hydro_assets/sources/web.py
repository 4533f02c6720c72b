"""Asking a web service for something: bounded waits, named faults, and no key in any message."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

import httpx

from hydro_assets.errors import HydroError

USGS_URL = "https://api.waterdata.usgs.gov"
SECRET_VARIABLES = (
    "API_USGS_PAT",
    "CDSAPI_KEY",
    "EDH_TOKEN",
    "HYDRO_WEBHOOK_URL",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)
# A response may take this many times the longest silence.
TIMEOUTS_PER_RESPONSE = 10
_LONGEST_WAIT_S = 60
_LARGEST_RESPONSE_BYTES = 2**30


class ServiceError(HydroError):
    """`status` is None where no answer came. `retry_after_s` is the wait that was asked for."""

    def __init__(
        self,
        service: str,
        cause: str,
        status: int | None = None,
        retry_after_s: float | None = None,
    ) -> None:
        cause = without_secrets(cause).rstrip(". ")
        if retry_after_s:
            cause += f", and asks for a wait of {retry_after_s:.0f} s"
        super().__init__(
            f"{service} {cause}. Nothing stored was harmed. Run again later, or try `hydro doctor`."
        )
        self.cause, self.status, self.retry_after_s = cause, status, retry_after_s
        self.summary = f"{service} {cause}"

    @property
    def may_be_one_gauges(self) -> bool:
        """Whether asking about other gauges might succeed."""
        return self.status not in (None, 401, 403, 429, 502, 503, 504)


def without_secrets(text: str) -> str:
    """Servers echo keys in their errors, and addresses can hold them."""
    for secret in filter(None, (os.environ.get(name, "").strip() for name in SECRET_VARIABLES)):
        text = text.replace(secret, "[hidden]")
    return re.sub(r"(https?://)(?:[^/\s@]*@)?([^\s?]*)(\?\S*)?", r"\1\2", text)


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def may_send_key(url: str, publisher_host: str) -> bool:
    """A project from someone else must not be able to send the user's key to its own address."""
    parts = urlsplit(url)
    is_publisher = parts.scheme == "https" and parts.hostname == publisher_host
    return is_publisher or parts.hostname == "127.0.0.1"


def status_text(status: int) -> str:
    return f"answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()


def silence_text(error: BaseException, timeout_s: float) -> str:
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return f"timed out: it was silent for {timeout_s:g} s, or too slow"
    if isinstance(error, httpx.ConnectError):
        return f"cannot be reached ({error})"
    return f"cut the connection ({error})"


def is_web_page(body: bytes) -> bool:
    return bool(re.match(rb"\s*<(!doctype html|html)", body[:100], re.IGNORECASE))


@dataclass(frozen=True)
class Web:
    """`timeout_s` is the longest silence."""

    timeout_s: float = 60
    retries: int = 4

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(timeout=self.timeout_s, follow_redirects=True)

    def get(
        self,
        service: str,
        url: str,
        params: Mapping[str, str | float] | None = None,
        headers: Mapping[str, str] | None = None,
        first_bytes: int | None = None,
        is_page: bool = False,
    ) -> bytes:
        """The body, or only its start. Faults that may pass are retried."""
        attempt = 0
        while True:
            try:
                return self._get_once(service, url, params, headers, first_bytes, is_page)
            except ServiceError as error:
                may_pass = error.status is None or error.status == 429 or error.status >= 500
                wait_s = error.retry_after_s or 0.5 * 2**attempt
                if not may_pass or attempt >= self.retries or wait_s > _LONGEST_WAIT_S:
                    raise
            time.sleep(wait_s)
            attempt += 1

    def _get_once(
        self,
        service: str,
        url: str,
        params: Mapping[str, str | float] | None,
        headers: Mapping[str, str] | None,
        first_bytes: int | None,
        is_page: bool,
    ) -> bytes:
        service, body = f"{service} at {without_secrets(url)}", bytearray()
        deadline = time.monotonic() + TIMEOUTS_PER_RESPONSE * self.timeout_s
        try:
            with self._client.stream("GET", url, params=params, headers=headers) as response:
                if response.is_error:
                    wait = response.headers.get("Retry-After", "")
                    wait_s = float(wait) if wait.isdigit() else None
                    status = response.status_code
                    raise ServiceError(service, status_text(status), status, wait_s)
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > _LARGEST_RESPONSE_BYTES:
                        raise ServiceError(service, "sent more than the limit of 1 GiB", 200)
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if first_bytes and len(body) >= first_bytes:
                        break
        except httpx.InvalidURL, httpx.UnsupportedProtocol:
            raise HydroError(f"{service} is not a web address. Correct it.") from None
        except (httpx.HTTPError, TimeoutError) as error:
            raise ServiceError(service, silence_text(error, self.timeout_s)) from None
        if is_web_page(bytes(body[:100])) and not is_page:
            raise ServiceError(service, "sent an HTML page in place of data", 200)
        return bytes(body)
