import json
import socket
import threading
from itertools import islice, repeat
from urllib.parse import urlsplit

import numpy as np
import pytest

from ratecast.cli import main
from ratecast_loadtest.bench import Options
from ratecast_loadtest.harness import encode_post
from ratecast_loadtest.load import burst
from ratecast_loadtest.load.overload import recovered
from ratecast_loadtest.load.traffic import NO_REPLY, Replies, Traffic, even
from ratecast_loadtest.load.workload import distinct, encoded


def test_traffic_records_each_status(server, nowcast_body):
    requests = encoded([nowcast_body, {}] * 3)
    with Traffic(urlsplit(server.url).port) as traffic:
        replies = traffic.closed_loop(requests, clients=4)
    assert replies.status.tolist() == [200, 422] * 3
    assert replies.failed == 3


def test_an_open_loop_sends_on_while_the_server_is_silent_and_counts_the_hang_ups():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def hang_up_on_the_third():
            for connection in [listener.accept()[0] for _ in range(3)]:
                connection.close()

        threading.Thread(target=hang_up_on_the_third, daemon=True).start()
        with Traffic(listener.getsockname()[1], connections=0) as traffic:
            replies = traffic.open_loop(repeat(encode_post("/", {})), even(10, 0.3))
    assert replies.status.tolist() == [NO_REPLY] * 3
    assert replies.sent.max() < replies.done.min()


def test_distinct_requests_miss_the_cache(server, nowcast_body):
    for body in islice(distinct([nowcast_body]), 3):
        assert server.http.post("/nowcast", json=body).json()["cached"] is False


@pytest.mark.parametrize(("refused", "slow", "expected"), [(30, 0, 30), (0, 80, 56), (200, 0, 200)])
def test_recovery_needs_both_success_and_the_usual_speed(refused, slow, expected):
    sent = np.arange(200.0)
    replies = Replies(
        sent, sent + np.where(sent < slow, 0.9, 0.001), np.where(sent < refused, 429, 200)
    )
    assert recovered(replies, usual_ms=1) == pytest.approx(expected, abs=1)


def test_each_burst_of_200_costs_one_inference():
    result = burst.measure(Options(), scale=0)
    assert {(each["inferences"], each["answered"]) for each in result["bursts"]} == {(1, 200)}
    assert "**no**" not in burst.report(result)


@pytest.mark.parametrize(("scenario", "p99_ms", "status"), [("burst", 1e5, 0), ("mixed", 0.01, 1)])
def test_load_writes_a_report_and_fails_on_a_missed_objective(
    tmp_path, monkeypatch, scenario, p99_ms, status
):
    monkeypatch.delenv("RATECAST_DATA", raising=False)
    flags = ["--seconds=1", "--users=6", f"--p99-ms={p99_ms}", f"--out={tmp_path}"]
    assert main(["load", scenario, *flags]) == status
    assert ("**no**" in (tmp_path / f"{scenario}.md").read_text()) == bool(status)
    assert "statement" in [
        row["name"] for row in json.loads((tmp_path / f"{scenario}.json").read_text())
    ]
    assert (tmp_path / f"{scenario}.html").exists()
