"""Locust users. `ratecast load` runs them headless; or use `locust -f THIS_FILE --class-picker`.

RATECAST_API_KEY is sent if it is set. RATECAST_DATA names a corpus to take real texts from.
"""

import os
import random
import time
from functools import lru_cache
from pathlib import Path

from locust import FastHttpUser, constant, events, task

from ratecast_loadtest.load.workload import distinct, minutes, usual
from ratecast_loadtest.statements import Body

_DATA = Path(folder) if (folder := os.environ.get("RATECAST_DATA")) else None
_KEY = os.environ.get("RATECAST_API_KEY", "").strip()
_STATEMENTS, _MINUTES = distinct(usual(_DATA)), distinct([minutes(_DATA)])
_BURST_SECONDS = 1.0


class Caller(FastHttpUser):
    abstract = True
    default_headers = {"Authorization": f"Bearer {_KEY}"} if _KEY else {}

    def nowcast(self, name: str, body: Body) -> None:
        self.client.post("/nowcast", json=body, name=name)


class Steady(Caller):
    """A statement that no cache has seen, ten times a second on average."""

    @task
    def statement(self) -> None:
        time.sleep(random.expovariate(10))
        self.nowcast("statement", next(_STATEMENTS))


class Burst(Caller):
    """Each second, every user posts the same new statement in the same instant."""

    began = 0.0

    @task
    def release(self) -> None:
        passed, into = divmod(time.monotonic() - self.began, _BURST_SECONDS)
        body = _released(passed)
        time.sleep(_BURST_SECONDS - into)
        self.nowcast("statement", body)


class Backtest(Caller):
    """Minutes of 15,000 tokens, without a pause."""

    fixed_count = 2

    @task
    def minutes(self) -> None:
        self.nowcast("minutes", next(_MINUTES))


class Compare(Caller):
    """Hyena and Longformer on one statement. Each model's own time gets a row of the report."""

    wait_time = constant(0.1)

    @task
    def compare(self) -> None:
        response = self.client.post("/compare", json=next(_STATEMENTS))
        if response.status_code == 200:
            for model in ("hyena", "longformer"):
                milliseconds = response.json()[model]["latency_ms"]
                events.request.fire(  # type: ignore[no-untyped-call]
                    request_type="model", name=model, response_time=milliseconds, response_length=0
                )


@lru_cache(maxsize=2)
def _released(_second: float) -> Body:
    return next(_STATEMENTS)


@events.test_start.add_listener  # type: ignore[untyped-decorator]
def _start_the_clock(**_: object) -> None:
    Burst.began = time.monotonic()
