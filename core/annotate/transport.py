"""How a request reaches the server: its route, its headers, and further attempts.

This is plain HTTP, because OpenAI's own client adds headers from the environment for any host, and gives up when it
is asked to wait for over two minutes.
"""

import asyncio
import os
import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from rarscope.core.annotate.replies import RequestFailed
from rarscope.core.data.errors import Notice, RarscopeError

KEY_VARIABLE = "OPENAI_API_KEY"
_LOOPBACK = re.compile(r"(.+\.)?localhost\.?|(::ffff:)?127(\.\d+){1,3}|0\.0\.0\.0|::1?")
_OPENAI = re.compile(r"(.+\.)?api\.openai\.com")
_RETRIED_STATUS = re.compile(r"40[89]|429|5..")
_LONG_WAIT = 60  # seconds


class Rejected(RequestFailed):
    """The server answered with an HTTP error."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}: {response.text}")
        self.status = response.status_code


@dataclass(frozen=True, kw_only=True)
class Connection:
    """How requests travel. None of it changes a sample, so it is not stored and may change between runs."""

    base_url: str
    concurrency: int
    samples_per_request: int
    timeout: float
    retries: int

    def __post_init__(self) -> None:
        with suppress(httpx2.InvalidURL, ValueError):
            if self.url.scheme in ("http", "https") and self.url.host and (self.url.port or 0) < 2**16:
                return
        raise RarscopeError("--base-url must be an http or https address, such as http://127.0.0.1:8000/v1.")

    @property
    def url(self) -> httpx2.URL:
        base = httpx2.URL(self.base_url)
        return base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")


def api_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise RarscopeError(f"{KEY_VARIABLE} holds a character that cannot be sent in a header.")
    return key


def headers_for(host: str) -> dict[str, str]:
    """The key, and for OpenAI alone the headers that its own client takes from the environment."""
    headers = {"Authorization": f"Bearer {api_key() or 'none'}"}
    if _OPENAI.fullmatch(host):
        lines = [
            f"OpenAI-Organization: {os.environ.get('OPENAI_ORG_ID', '')}",
            f"OpenAI-Project: {os.environ.get('OPENAI_PROJECT_ID', '')}",
            os.environ.get("OPENAI_CUSTOM_HEADERS", ""),
        ]
        headers.update(re.findall(r"(?m)^ *([\w-]+) *: *(\S.*?) *$", "\n".join(lines)))
    return headers


class Transport:
    """One pool of connections to the server."""

    def __init__(self, connection: Connection, warn: Callable[[Notice], None]) -> None:
        self._url, self._retries, self._warn = connection.url, connection.retries, warn
        self.pool = httpx2.AsyncClient(
            headers=headers_for(self._url.host),
            timeout=httpx2.Timeout(connection.timeout, connect=min(connection.timeout, 10)),
            follow_redirects=True,
            # A client that is given its transport ignores the environment's proxies.
            transport=httpx2.AsyncHTTPTransport() if _LOOPBACK.fullmatch(self._url.host) else None,
        )

    async def post(self, body: dict[str, Any]) -> Any:
        """Return the reply's JSON, after further attempts if a failure may be temporary."""
        for attempt in range(self._retries + 1):
            wait = min(0.5 * 2 ** min(attempt, 4), 8) * random.uniform(0.75, 1)
            try:
                response = await self.pool.post(self._url, json=body)
            except httpx2.TimeoutException:
                failure = RequestFailed("the request timed out (see --timeout)")
            except httpx2.RequestError as error:
                failure = RequestFailed(f"the connection failed ({error!r})")
            else:
                if response.is_success:
                    return response.json()
                failure = Rejected(response)
                if not _RETRIED_STATUS.fullmatch(str(response.status_code)):
                    break
                wait = _asked_wait(response.headers) or wait
            if attempt < self._retries:
                await self._pause(wait)
        raise failure

    async def _pause(self, seconds: float) -> None:
        if seconds > _LONG_WAIT:
            self._warn(Notice("long_wait", f"The server asks for a pause of {seconds:,.0f} s. The run then goes on."))
        await asyncio.sleep(seconds)


def _asked_wait(headers: httpx2.Headers) -> float:
    """The seconds that Retry-After asks for, as a number or a date, or zero."""
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * seconds
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0
