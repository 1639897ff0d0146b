import asyncio
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from tests.servers import wait_until

from ratecast import EngineError, InputError
from ratecast.query import Query
from ratecast.server import lane
from ratecast.server.cache import Flights, MemoryCache
from ratecast.server.scheduler import Scheduler
from ratecast.settings import Settings


@pytest.fixture
def later():
    """Calls a function in a thread."""
    pool = ThreadPoolExecutor(8)
    yield pool.submit
    pool.shutdown(wait=False)


def send(server, body):
    """A connection with a request on it, and the response not yet read."""
    content = json.dumps(body).encode()
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port))
    connection.sendall(
        b"POST /nowcast HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(content) + content
    )
    return connection


def status(connection):
    with connection:
        return int(connection.recv(12)[9:])


def test_a_full_queue_refuses_and_work_nobody_wants_is_dropped(serve_gated, gated, padded):
    server, engine = serve_gated(workers=1, queue_size=1), gated.engine
    engine.held = bool
    running = send(server, padded(0))
    wait_until(lambda: engine.batches)

    expired = server.http.post("/nowcast", json=padded(1), headers={"X-Deadline-Ms": "20"})
    assert expired.status_code == 504
    with send(server, padded(2)):
        wait_until(lambda: server.metric("ratecast_queue_depth") == 1)
        refused = server.http.post("/nowcast", json=padded(3))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    wait_until(lambda: server.metric("ratecast_requests_total", status="499"))

    waiting = send(server, padded(4))
    engine.release.set()
    assert (status(running), status(waiting)) == (200, 200)
    ([first], [second]) = engine.batches
    assert second == first + 4


def test_a_flood_is_refused_unread_while_half_the_workers_rest(
    serve_gated, gated, padded, monkeypatch
):
    monkeypatch.setattr(lane, "_FLOOD_REFUSALS", 2)
    monkeypatch.setattr(lane, "_FLOOD_SECONDS", 3600)
    server, engine = serve_gated(workers=2, queue_size=2, no_cache=True), gated.engine
    engine.held, accepted = bool, []
    for words in range(4):
        accepted.append(send(server, padded(words)))
        wait_until(
            lambda: len(engine.batches) + server.metric("ratecast_queue_depth") == len(accepted)
        )
    bodies = [{}, padded(4), padded(5), {}]
    assert [status(send(server, body)) for body in bodies] == [422, 429, 429, 429]
    engine.release.set()
    assert [status(connection) for connection in accepted] == [200] * 4

    engine.release.clear()
    accepted = [send(server, padded(6))]
    wait_until(lambda: len(engine.batches) == 5)
    accepted.append(send(server, padded(7)))
    wait_until(lambda: server.metric("ratecast_queue_depth") == 1)
    assert status(send(server, padded(9))) == 429
    monkeypatch.setattr(lane, "_FLOOD_SECONDS", 0)
    accepted.append(send(server, padded(8)))
    wait_until(lambda: len(engine.batches) == 6)
    engine.release.set()
    assert [status(connection) for connection in accepted] == [200] * 3


def test_200_simultaneous_copies_cost_one_inference(serve_gated, gated, nowcast_body):
    server = serve_gated(queue_size=1)
    gated.engine.held = bool
    connections = [send(server, nowcast_body) for _ in range(200)]
    wait_until(lambda: server.metric("ratecast_cache_lookups_total", result="miss"))
    connections.pop(0).close()  # the others must not go down with the one who began the work
    wait_until(lambda: server.metric("ratecast_requests_total", status="499"))
    gated.engine.release.set()
    assert set(map(status, connections)) == {200}
    assert len(gated.engine.batches) == server.metric("ratecast_inferences_total") == 1


def test_statements_and_pages_overtake_long_texts_and_batches(serve_gated, gated, padded, later):
    server, engine = serve_gated(workers=1), gated.engine
    engine.held = lambda tokens: tokens > 2048
    long_texts = [send(server, padded(words)) for words in (2100, 5000)]
    wait_until(lambda: server.metric("ratecast_queue_depth", lane="bulk") == 1 and engine.batches)
    batch = later(server.http.post, "/nowcast/batch", json={"items": [padded(0)] * 40})
    wait_until(lambda: server.metric("ratecast_cache_lookups_total", result="miss") == 3)

    page = padded(0) | {"statement": f"<p>{padded(0)['statement']}</p>{'<br>' * 4000}"}
    assert [status(send(server, body)) for body in (padded(0), page)] == [200, 200]
    assert not batch.done()
    engine.release.set()
    assert list(map(status, long_texts)) == [200, 200]
    assert {item["label"] for item in batch.result().json()["results"]} == {"down"}


def test_an_engine_fault_is_a_500_that_is_not_cached_or_quoted(serve_gated, gated, nowcast_body):
    server, tokens = serve_gated(), gated.nowcast(**nowcast_body).tokens
    for fault in (float("nan"), ValueError("private words")):
        gated.engine.faults[tokens] = fault
        response = server.http.post("/nowcast", json=nowcast_body)
        assert (response.status_code, "private" in response.text) == (500, False)
    gated.engine.faults.clear()
    assert server.http.post("/nowcast", json=nowcast_body).json()["cached"] is False
    wait_until(lambda: server.events("nowcast"))
    assert [line["exception"] for line in server.events("error")] == ["EngineError", "ValueError"]
    assert "private" not in server.log.read_text()


def compute_together(gated, bodies):
    """Outcomes of requests that all wait behind one other."""

    async def run(scheduler):
        gated.engine.held = bool
        first = asyncio.create_task(scheduler.compute(gated, Query(**bodies[0])))
        await asyncio.to_thread(wait_until, lambda: gated.engine.batches)
        gated.engine.batches.clear()
        rest = [asyncio.create_task(scheduler.compute(gated, Query(**body))) for body in bodies]
        await asyncio.sleep(0)
        gated.engine.release.set()
        await first
        return await asyncio.gather(*rest, return_exceptions=True)

    with closing(Scheduler(Settings(workers=1))) as scheduler:
        return asyncio.run(run(scheduler))


@pytest.mark.parametrize(("budget", "sizes"), [(0, [1] * 7), (200, [3, 2, 1, 1])])
def test_batches_keep_to_the_engines_token_budget(gated, nowcaster, padded, budget, sizes):
    gated.engine.batch_tokens = budget
    base = nowcaster.nowcast(**padded(0)).tokens
    lengths = [60, 61, 62, 63, 64, 150, 60]
    outcomes = compute_together(gated, [padded(length - base) for length in lengths])
    assert [outcome.answer.tokens for outcome in outcomes] == lengths
    assert list(map(len, gated.engine.batches)) == sizes


def test_a_bad_item_does_not_fail_its_batch(gated, nowcaster, padded):
    gated.engine.batch_tokens = 10_000
    gated.engine.faults[nowcaster.nowcast(**padded(1)).tokens] = float("inf")
    bodies = [padded(0), padded(1), padded(2) | {"rate_history": []}, padded(3)]
    first, infinite, invalid, last = compute_together(gated, bodies)
    assert (type(infinite), type(invalid)) == (EngineError, InputError)
    assert first.answer.label == last.answer.label == "down"


def test_a_worker_waits_for_an_event_loop_that_is_behind(gated, nowcast_body):
    async def run(scheduler):
        gated.engine.held = bool
        answers = asyncio.gather(
            *(scheduler.compute(gated, Query(**nowcast_body)) for _ in range(9))
        )
        await asyncio.sleep(0)
        gated.engine.release.set()
        wait_until(lambda: len(gated.engine.batches) >= 2)  # which holds the loop
        time.sleep(0.1)
        assert len(gated.engine.batches) == 2
        assert len(await answers) == len(gated.engine.batches) == 9

    with closing(Scheduler(Settings(workers=1, queue_size=9))) as scheduler:
        asyncio.run(run(scheduler))


def test_a_shared_computation_ends_with_its_last_caller():
    async def run():
        flights, work = Flights(), asyncio.Future()

        async def compute():
            return await work

        callers = [asyncio.create_task(flights.share("key", compute)) for _ in range(2)]
        for caller in callers:
            await asyncio.sleep(0.001)
            assert not work.cancelled()
            caller.cancel()
        await asyncio.wait([work], timeout=60)
        assert work.cancelled()

    asyncio.run(run())


def test_the_cache_forgets_the_least_recently_used():
    cache = MemoryCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    cache.get("a")
    cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
