"""Polite downloads: paced for each host, retried a few times, and never from another site."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

import httpx

from ratecast import __version__
from ratecast.fetch.publishers import Publisher
from ratecast_data.errors import AbsentError, SourceError
from ratecast_data.sources.store import Download

USER_AGENT = f"ratecast/{__version__} (builds a research corpus of central-bank texts and rates)"
ATTEMPTS = 4
FAILURES_IN_A_ROW = 5  # and the site is left alone for the rest of the run
_LONGEST_WAIT = 300
_MOST_REDIRECTS = 5
_PASSING = frozenset({404, 408, 429, 500, 502, 503, 504})


class Web:
    def __init__(self, publishers: dict[str, Publisher], say: Callable[[str], None]) -> None:
        self._publishers, self._say = publishers, say
        self._client = httpx.Client(headers={"User-Agent": USER_AGENT}, timeout=60)
        self._next_request: dict[str, float] = {}
        self._failures: Counter[str] = Counter()

    def close(self) -> None:
        self._client.close()

    def url(self, name: str, path: str) -> str:
        return f"{self._publishers[name].url.rstrip('/')}/{path.lstrip('/')}"

    def gave_up_on(self, name: str) -> bool:
        return self._failures[name] >= FAILURES_IN_A_ROW

    def get(self, name: str, path: str) -> tuple[bytes, Download]:
        publisher, url = self._publishers[name], httpx.URL(self.url(name, path))
        for attempt in range(1, ATTEMPTS + 1):
            wait = publisher.pause * 2**attempt
            try:
                response = self._follow(url, publisher.pause)
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
            else:
                status = response.status_code
                cause = f"status {status}"
                if status == 200:
                    self._failures[name] = 0
                    now = datetime.now(UTC).isoformat(timespec="seconds")
                    digest = hashlib.sha256(response.content).hexdigest()
                    return response.content, Download(str(url), now, digest)
                if status == 404 and not publisher.retry_404:
                    raise AbsentError(cause)
                if status not in _PASSING:
                    self._failures[name] += 1
                    raise SourceError(cause)
                wait = max(wait, _retry_after(response))
            if wait > _LONGEST_WAIT:
                self._failures[name] = FAILURES_IN_A_ROW
                raise SourceError(f"{cause}, and the site asks to wait {wait:.0f} s")
            self._next_request[url.host] = time.monotonic() + wait
            if attempt < ATTEMPTS:
                self._say(f"{url}: {cause}; trying again in {wait:.0f} s")
        self._failures[name] += 1
        raise SourceError(f"{cause}, in {ATTEMPTS} attempts")

    def _follow(self, url: httpx.URL, pause: float) -> httpx.Response:
        dated = re.findall(r"\d{6}", url.path)
        for _ in range(_MOST_REDIRECTS):
            time.sleep(max(self._next_request.get(url.host, 0) - time.monotonic(), 0))
            response = self._client.get(url)
            self._next_request[url.host] = time.monotonic() + pause
            if not response.next_request:
                return response
            moved = response.next_request.url
            # A document that moves keeps the day in its address. A lost one goes to a front page.
            if moved.netloc != url.netloc or not all(day in moved.path for day in dated):
                raise SourceError(f"it redirects to {moved}")
            url = moved
        raise SourceError("it redirects in a loop")


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds, or a date."""
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    when = parsedate_tz(value)
    return mktime_tz(when) - time.time() if when else 0
