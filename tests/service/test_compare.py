import os
import signal
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import active_children

import pytest
from tests.servers import wait_until


def test_compare_times_both_models_and_never_holds_up_a_nowcast(
    serve_gated, tiny_longformer, padded
):
    others = set(active_children())
    server = serve_gated(compare=True, longformer=tiny_longformer, workers=1)
    comparison = server.http.post("/compare", json=padded(0)).json()
    hyena, longformer = comparison["hyena"], comparison["longformer"]
    ratio = longformer["latency_ms"] / hyena["latency_ms"]
    assert comparison["ratio"] == pytest.approx(ratio, abs=0.01)
    assert longformer["tokens"] == len(padded(0)["statement"].split())
    assert longformer["probabilities"] is None
    for model in ("hyena", "longformer"):
        labels = {"model": model, "stage": "total", "lane": "compare"}
        assert server.metric("ratecast_stage_seconds_count", **labels) == 1

    children = set(active_children()) - others
    with ThreadPoolExecutor() as pool:
        for child in children:
            os.kill(child.pid, signal.SIGSTOP)
        try:
            slow = pool.submit(server.http.post, "/compare", json=padded(200))
            wait_until(lambda: server.metric("ratecast_inferences_total") == 2)
            assert server.http.post("/nowcast", json=padded(0)).json()["cached"] is False
            assert not slow.done()
        finally:
            for child in children:
                os.kill(child.pid, signal.SIGCONT)
    truncated = slow.result().json()
    assert (truncated["longformer"]["truncated"], truncated["ratio"]) == (True, None)
