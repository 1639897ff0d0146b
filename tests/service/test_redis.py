import json
import signal
from contextlib import closing

import pytest
import redis
from tests.servers import wait_until

from ratecast.errors import SettingsError
from ratecast.server.redis_store import RedisStore


def test_replicas_share_answers_and_stream_each_new_one(serve, redis_server, padded):
    first, second = (serve("--redis-url", redis_server.url) for _ in range(2))
    with closing(redis.from_url(redis_server.url)) as store:
        computed = first.http.post("/nowcast", json=padded(0)).json()
        (key,) = wait_until(lambda: store.keys("ratecast:result:*"))
        assert key.decode().endswith(f"{computed['model']['id']}:onnx-cpu:{computed['input_hash']}")
        assert store.ttl(key) > 0
        assert not {"request_id", "latency_ms"} & json.loads(store.get(key)).keys()

        shared = second.http.post("/nowcast", json=padded(0)).json()
        assert {k for k in shared if shared[k] != computed[k]} == {
            "cached",
            "request_id",
            "latency_ms",
        }
        assert second.metric("ratecast_inferences_total") == 0

        ((_, entry),) = wait_until(lambda: store.xrange("ratecast:nowcasts"))
        assert json.loads(entry[b"nowcast"])["probabilities"] == computed["probabilities"]
        assert b"Committee" not in entry[b"nowcast"]

        other = first.http.post("/nowcast", json=padded(1)).json()
        (key,) = wait_until(lambda: store.keys(f"*{other['input_hash']}"))
        store.set(key, "damaged")
        assert second.http.post("/nowcast", json=padded(1)).json()["cached"] is False


def test_an_absent_hung_or_restarted_redis_fails_no_request(serve, redis_server, padded):
    redis_server.stop()
    server = serve("--redis-url", redis_server.url)
    bodies = map(padded, range(1000))

    def serves_with(redis_up):
        for _ in range(3):
            assert server.http.post("/nowcast", json=next(bodies)).status_code == 200
        wait_until(lambda: server.metric("ratecast_redis_up") == redis_up)

    serves_with(redis_up=False)
    redis_server.start()
    serves_with(redis_up=True)
    errors = server.metric("ratecast_redis_errors_total")
    redis_server.process.send_signal(signal.SIGSTOP)
    serves_with(redis_up=False)
    assert server.metric("ratecast_redis_errors_total") > errors
    redis_server.process.send_signal(signal.SIGCONT)
    serves_with(redis_up=True)
    redis_server.stop()
    serves_with(redis_up=False)
    redis_server.start()
    serves_with(redis_up=True)
    serves_with(redis_up=True)
    with closing(redis.from_url(redis_server.url)) as store:
        wait_until(lambda: store.xlen("ratecast:nowcasts"))
    assert server.metric("ratecast_redis_dropped_writes_total") > 0


def test_a_bad_url_is_refused_without_quoting_it():
    with pytest.raises(SettingsError, match="--redis-url") as refusal:
        RedisStore("redis://:s3cret@127.0.0.1:port", metrics=None, log=None)
    assert "s3cret" not in str(refusal.value)
