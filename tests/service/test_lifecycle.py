import multiprocessing
import os
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from tests.servers import wait_until

from ratecast.nowcaster import SHIPPED_BUNDLE
from ratecast.server import logs


def probes(server):
    return [server.http.get(path).status_code for path in ("/livez", "/readyz")]


def test_a_stall_turns_the_probes_red_until_it_ends(serve_gated, gated, padded):
    server = serve_gated(workers=1, stall_seconds=2)
    assert probes(server) == [200, 200]
    gated.engine.held = bool
    running, queued = (server.http.post("/nowcast", json=padded(n)) for n in range(2))
    assert (running.status_code, queued.status_code, *probes(server)) == (503,) * 4
    gated.engine.release.set()
    wait_until(lambda: probes(server) == [200, 200])
    assert server.http.post("/nowcast", json=padded(0)).status_code == 200


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_process_is_replaced_and_a_dead_worker_shows(serve_gated, gated, padded):
    others = set(multiprocessing.active_children())
    server = serve_gated()
    (reader,) = set(multiprocessing.active_children()) - others
    reader.kill()
    reader.join()
    assert server.http.post("/nowcast", json=padded(4000)).status_code == 200

    gated.engine.faults[gated.nowcast(**padded(0)).tokens] = SystemExit()
    assert server.http.post("/nowcast", json=padded(0)).status_code == 503
    assert (probes(server), server.metric("ratecast_ready")) == ([503, 503], 0)


def test_sigterm_turns_unready_and_finishes_what_it_accepted(serve, nowcast_body):
    server = serve("--drain-seconds", 1)
    content = httpx.Request("POST", "/", json=nowcast_body).content
    address = ("127.0.0.1", httpx.URL(server.url).port)

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(address)

    with socket.create_connection(address) as unfinished:
        unfinished.sendall(b"POST /nowcast HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(content))
        server.process.terminate()
        wait_until(lambda: server.http.get("/readyz").status_code == 503)
        late = server.http.post("/nowcast", json=nowcast_body)
        assert (late.status_code, late.headers["connection"]) == (200, "close")
        wait_until(refuses_connections)
        unfinished.sendall(content)
        assert unfinished.recv(12) == b"HTTP/1.1 200"
    assert server.process.wait(60) == 0
    assert len(server.events("nowcast")) == 2


def test_sighup_swaps_a_good_bundle_and_refuses_a_bad_one(serve, make_bundle, tmp_path, padded):
    folder, new = shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle"), make_bundle()
    server = serve("--model", folder)
    old_id, done, seen = server.http.get("/model").json()["id"], threading.Event(), []

    def load():
        while not done.wait(0.005):
            response = server.http.post("/nowcast", json=padded(len(seen) % 500))
            seen.append(response.raise_for_status().json()["model"]["id"])

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            (folder / "network.onnx").write_bytes(b"damaged")
            server.process.send_signal(signal.SIGHUP)
            (failure,) = wait_until(lambda: server.events("reload"))
            assert "network.onnx does not match its checksum" in failure["cause"]
            assert server.http.get("/model").json()["id"] == old_id

            shutil.copytree(new.folder, folder, dirs_exist_ok=True)
            server.process.send_signal(signal.SIGHUP)
            wait_until(lambda: new.id in seen or loading.done())
        finally:
            done.set()
        loading.result()
    assert set(seen) == {old_id, new.id}
    again = server.http.post("/nowcast", json=padded(0)).json()
    assert again["cached"] is False  # the old model's answer is not the new one's
    assert server.metric("ratecast_model_info", id=new.id) == 1


def test_a_log_that_nobody_reads_drops_lines_instead_of_blocking(monkeypatch):
    monkeypatch.setattr(logs, "_BACKLOG", 10)
    unread, written = os.pipe()
    with os.fdopen(written, "wb", buffering=0) as pipe, closing(logs.Log(pipe)) as log:
        for _ in range(50):
            log.write("filler", padding="x" * 100_000)
        assert log.dropped >= 30
        os.close(unread)
