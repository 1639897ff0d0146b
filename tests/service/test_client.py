import asyncio
import socket
import threading
import time
from dataclasses import fields
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from ratecast import (
    AsyncClient,
    Client,
    DeadlineError,
    InputError,
    ModelMismatchError,
    Nowcaster,
    OverloadedError,
    ServiceError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from ratecast.errors import NotFoundError
from ratecast.results import Answer, FailedItem


class Blocking:
    """An AsyncClient behind Client's interface, so that each test runs on both."""

    def __init__(self, *arguments, **keywords):
        self._runner, self._client = asyncio.Runner(), AsyncClient(*arguments, **keywords)

    def __getattr__(self, name):
        return lambda *a, **k: self._runner.run(getattr(self._client, name)(*a, **k))

    def __enter__(self):
        self._runner.run(self._client.__aenter__())
        return self

    def __exit__(self, *_):
        with self._runner:
            self._runner.run(self._client.__aexit__())


@pytest.fixture(params=[Client, Blocking], ids=["sync", "async"])
def connect(request):
    return request.param


@pytest.fixture
def client(connect, server):
    with connect(server.url) as client:
        yield client


class Proxy(BaseHTTPRequestHandler):
    """Plays its server's script of faults, then passes requests on to the real service."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((time.monotonic(), self.client_address, self.headers))
        match self.server.script.pop(0) if self.server.script else None:
            case "drop":
                self.close_connection = True
            case "hang":
                self.rfile.read()  # until the client hangs up
                self.close_connection = True
            case (status, headers):
                self._reply(status, headers, b"<html>a proxy's page</html>")
            case None:
                self._reply(200, {}, self.server.service.post(self.path, content=body).content)

    def _reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def proxy(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.script, proxy.seen, proxy.service = [], [], server.http
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture(scope="module")
def nowcaster():
    return Nowcaster()


DATED = [(date(year, month, 1), 5.33) for year in range(2020, 2025) for month in range(1, 13)]


@pytest.mark.parametrize(
    "changes",
    [
        {"rate_history": np.full(48, 5.25, np.float32), "previous_rate": np.float32(5.5)},
        {"rate_history": DATED, "released": datetime(2024, 9, 18, 14), "bank": "fomc"},
        {"two_year_yield": 3.6},
    ],
    ids=["numpy", "dated", "yield"],
)
def test_the_result_equals_the_one_in_process(client, nowcaster, nowcast_body, changes):
    remote, local = (one.nowcast(**nowcast_body | changes) for one in (client, nowcaster))
    for name in ("input_hash", "model", *(field.name for field in fields(Answer))):
        assert getattr(remote, name) == getattr(local, name)


def test_a_bad_item_fails_alone(client, nowcast_body):
    good, bad = client.batch([nowcast_body, nowcast_body | {"rate_history": [5.33]}])
    assert good.decision.change_bp == -50
    assert isinstance(bad, FailedItem)
    assert bad.error.field == "rate_history"


def test_the_model_card_gives_the_id_that_pins(client, nowcast_body):
    card = client.model()
    assert client.nowcast(**nowcast_body, model_id=card.id).model.id == card.id
    with pytest.raises(ModelMismatchError, match=card.id):
        client.nowcast(**nowcast_body, model_id="another")


def test_compare_says_how_to_enable_it(client, nowcast_body):
    with pytest.raises(NotFoundError, match="--compare"):
        client.compare(**nowcast_body)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"previous_rate": float("nan")}, "previous_rate"),
        ({"relased": date(2024, 9, 18)}, "relased"),
        ({"statement": b"bytes"}, "body"),
    ],
)
def test_bad_input_names_its_field(client, nowcast_body, changes, field):
    with pytest.raises(InputError) as raised:
        client.nowcast(**nowcast_body | changes)
    assert raised.value.field == field


def test_an_error_carries_the_request_id_of_its_log_line(client, nowcast_body):
    with pytest.raises(TooLargeError) as raised:
        client.nowcast(**nowcast_body | {"statement": "word " * 500_000})
    assert raised.value.__notes__[0].startswith("request_id: ")


def test_the_key_is_sent(serve, nowcast_body):
    url = serve(env={"RATECAST_API_KEY": "sesame"}).url
    for connect in (Client, Blocking):
        with connect(url, api_key="sesame\n") as client:
            assert client.nowcast(**nowcast_body).bank == "fomc"
        with connect(url) as client, pytest.raises(UnauthorizedError):
            client.nowcast(**nowcast_body)


def test_calls_share_one_connection(connect, proxy, nowcast_body):
    with connect(proxy.url) as client:
        client.nowcast(**nowcast_body)
        client.nowcast(**nowcast_body)
    assert len({address for _, address, _ in proxy.seen}) == 1


def test_a_retry_waits_as_asked_and_sends_the_time_left(connect, proxy, nowcast_body):
    proxy.script += [(429, {"Retry-After": 1}), "drop"]
    with connect(proxy.url, deadline=20) as client:
        assert client.nowcast(**nowcast_body).decision.action == "cut"
    (refused, _, first), (retried, _, second), _ = proxy.seen
    assert retried - refused >= 1
    assert 0 < float(second["X-Deadline-Ms"]) <= float(first["X-Deadline-Ms"]) - 1000 <= 19_000


@pytest.mark.parametrize(
    ("fault", "error", "attempts"),
    [
        ((429, {}), OverloadedError, 2),
        ((502, {}), UnavailableError, 2),
        ("drop", UnavailableError, 2),
        ((429, {"Retry-After": 3600}), OverloadedError, 1),
        ((500, {}), ServiceError, 1),
        ((504, {}), DeadlineError, 1),
        ((200, {}), ServiceError, 1),
    ],
)
def test_retries_are_few_and_only_where_they_can_help(
    connect, proxy, nowcast_body, fault, error, attempts
):
    proxy.script += [fault] * 3
    with connect(proxy.url, retries=1) as client, pytest.raises(ServiceError) as raised:
        client.nowcast(**nowcast_body)
    assert (raised.type, len(proxy.seen)) == (error, attempts)


@pytest.mark.parametrize("deadline", [0, 0.1])
def test_a_silent_server_ends_in_a_deadline_error(connect, proxy, nowcast_body, deadline):
    proxy.script.append("hang")
    with connect(proxy.url) as client, pytest.raises(DeadlineError):
        client.nowcast(**nowcast_body, deadline=deadline)


def test_an_absent_server_is_named_without_its_password(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        with (
            connect(f"http://user:sesame@{place}") as client,
            pytest.raises(UnavailableError, match=f"cannot reach {place}"),
        ):
            client.model()


def test_a_url_needs_its_scheme():
    with pytest.raises(InputError, match="http://"):
        Client("127.0.0.1:8000")
