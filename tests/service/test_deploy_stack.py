import json
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import pytest
from pydantic import TypeAdapter
from redis import Redis
from redis.exceptions import AuthenticationError, NoPermissionError
from tests.servers import wait_until
from tests.service.deploy_stack import AUTHORIZED, DEPLOY, ROOT, SECRETS, Stack, replaced, run

from ratecast.errors import TooLargeError, UnavailableError
from ratecast.results import Failure

CALLERS = 8
_serial = count()


def distinct(body):
    return body | {"statement": f"{body['statement']} Survey {next(_serial)} agrees."}


def error_of(response):
    problem = TypeAdapter(Failure).validate_json(response.content).error
    assert problem.status == response.status_code
    return problem.to_error()


def save_tiny_longformer(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    from ratecast_model.longformer import Longformer

    shape = dict.fromkeys(("vocab_size", "hidden_size", "intermediate_size", "attention_window"), 8)
    longformer = Longformer.from_config(num_hidden_layers=1, num_attention_heads=2, **shape)
    longformer.network.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({"word": 0}, unk_token="word"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as stack:
        stack.start_redis()
        stack.start_prometheus()
        stack.start_nginx()
        longformer = save_tiny_longformer(stack.folder / "longformer")
        stack.first = stack.start_replica("replica-1", "--compare", "--longformer", longformer)
        stack.second = stack.start_replica("replica-2")
        yield stack


@pytest.fixture(scope="module")
def proxy(stack):
    return stack.client("nginx", headers=AUTHORIZED)


def test_the_proxy_passes_keys_ids_and_deadlines_on(stack, proxy, nowcast_body):
    def post(client, headers):
        return client.post("/nowcast", json=nowcast_body, headers=headers)

    assert post(stack.client("nginx"), {}).status_code == 401
    assert post(proxy, {"X-Deadline-Ms": "0"}).status_code == 504
    response = post(proxy, {"X-Request-Id": "order-7"})
    assert response.json()["request_id"] == "order-7"
    assert "total;dur=" in response.headers["Server-Timing"]

    log = stack.folder / "nginx.log"
    line = wait_until(lambda: re.search(r".*order-7.*\n", log.read_text()))
    assert json.loads(line[0])["status"] == "200"
    assert not any(private in log.read_text() for private in ("Committee", *SECRETS.values()))


def test_the_proxy_serves_the_page_and_its_routes(stack, proxy, example):
    assert "Content-Security-Policy" in stack.client("nginx").get("/").headers
    assert proxy.post("/explain", json=example).json()["redline"]
    large = example["statement"].encode().ljust(3 << 20)
    assert proxy.post("/read/statement", content=large).status_code == 200


def test_the_proxy_keeps_the_services_body_limits(proxy, nowcast_body):
    def post(path, body, size):
        return proxy.post(path, content=json.dumps(body).ljust(size))

    for path, body, limit in [
        ("/nowcast", nowcast_body, 2 << 20),
        ("/nowcast/batch", {"items": [nowcast_body]}, 16 << 20),
    ]:
        assert post(path, body, limit).status_code == 200
        assert isinstance(error_of(post(path, body, limit + 1)), TooLargeError)


def test_replicas_share_answers_through_redis(stack, nowcast_body):
    body, port = distinct(nowcast_body), stack.ports["redis"]
    computed = stack.first.http.post("/nowcast", json=body).json()
    with Redis("127.0.0.1", port, password=SECRETS["REDIS_PASSWORD"]) as redis:
        wait_until(lambda: redis.keys(f"*{computed['input_hash']}"))
    shared = stack.second.http.post("/nowcast", json=body).json()
    assert (computed["cached"], shared["cached"]) == (False, True)
    assert shared["probabilities"] == computed["probabilities"]


def test_followers_can_read_the_stream_and_nothing_else(stack, proxy, nowcast_body):
    request_id = proxy.post("/nowcast", json=distinct(nowcast_body)).json()["request_id"]
    url = f"redis://reader:{SECRETS['REDIS_READER_PASSWORD']}@{stack.address('redis')}"
    with Redis.from_url(url) as reader:
        wait_until(lambda: request_id in str(reader.xread({"ratecast:nowcasts": 0})))
        with pytest.raises(NoPermissionError):
            reader.xadd("ratecast:nowcasts", {"nowcast": "{}"})
        with pytest.raises(NoPermissionError):
            reader.set("ratecast:result:forged", "{}")
    anonymous = Redis.from_url(f"redis://{stack.address('redis')}")
    with anonymous, pytest.raises(AuthenticationError):
        anonymous.ping()


def test_locust_reaches_the_replicas_through_the_proxy(stack):
    service = stack.services["locust"]
    env = dict(service["environment"])
    env["LOCUST_HOST"] = replaced(env["LOCUST_HOST"], {"nginx:8080": stack.address("nginx")})
    locust = [
        sys.executable,
        "-m",
        "locust",
        "-f",
        ROOT / "loadtest/ratecast_loadtest/locustfile.py",
    ]
    result = run(
        *locust, *service["command"], "--run-time=1", "--stop-timeout=30", "--json", env=env
    )
    assert result.returncode == 0, result.stderr
    (row,) = json.loads(result.stdout)
    assert row["num_requests"] > row["num_failures"] == 0


def test_every_dashboard_query_and_alert_finds_data(stack, proxy, nowcast_body):
    prometheus = stack.client("prometheus")
    dashboard = json.loads((DEPLOY / "grafana/dashboards/ratecast.json").read_text())
    variables = {"$__rate_interval": "20s", "$__range": "30m", "$instance": ".*"}

    def find(expression):
        expression = re.sub(r"\$\w+", lambda name: variables[name[0]], expression)
        reply = prometheus.get("/api/v1/query", params={"query": expression}).raise_for_status()
        return [s["metric"] for s in reply.json()["data"]["result"] if s["value"][1] != "NaN"]

    def both_models_are_scraped():
        proxy.post("/nowcast", json=distinct(nowcast_body)).raise_for_status()
        stack.first.http.post("/compare", json=nowcast_body).raise_for_status()
        time.sleep(0.1)
        return len(find('rate(ratecast_stage_seconds_count{lane="compare"}[20s]) > 0')) == 6

    wait_until(both_models_are_scraped)
    wait_until(lambda: find("sum(ratecast_ready) == 2"))

    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            series = find(target["expr"])
            assert series, panel["title"]
            legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
            assert legend <= series[0].keys(), panel["title"]
            if "model" in legend:
                assert {labels["model"] for labels in series} == {"hyena", "longformer"}

    # A rule on a misspelt metric or label would pass promtool, and never fire.
    (group,) = prometheus.get("/api/v1/rules").json()["data"]["groups"]
    for rule in group["rules"]:
        selectors = re.findall(r"\b(?:ratecast_\w+|process_\w+|up)(?:{.*?})?", rule["query"])
        assert selectors
        assert all(map(find, selectors)), rule["name"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_replica_that_ends_under_load_fails_no_request(stack, proxy, nowcast_body, ending):
    statuses, done = [], threading.Event()

    def call():
        while not done.is_set():
            statuses.append(proxy.post("/nowcast", json=distinct(nowcast_body)).status_code)

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call) for _ in range(CALLERS)]
        try:
            answered = len(stack.second.events("nowcast"))
            wait_until(lambda: len(stack.second.events("nowcast")) > answered + 20)
            stack.second.process.send_signal(ending)
            stack.second.process.wait(timeout=60)
            enough = len(statuses) + 50
            wait_until(lambda: len(statuses) > enough)
        finally:
            done.set()
    stack.second = stack.start_replica("replica-2")

    assert [caller.exception() for caller in callers] == [None] * CALLERS
    assert set(statuses) == {200}


def test_with_no_replica_the_proxy_says_503_and_recovers_at_once(tmp_path):
    class Well(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with Stack(tmp_path) as stack:
        stack.start_nginx()
        proxy = stack.client("nginx")
        response = proxy.post("/nowcast", json={})
        assert isinstance(error_of(response), UnavailableError)
        assert response.headers["Retry-After"] == "1"

        # A stand-in, since a real replica starts too slowly to meet the proxy's time-out.
        with HTTPServer(("127.0.0.1", stack.ports["replica-2"]), Well) as replica:
            threading.Thread(target=replica.handle_request, daemon=True).start()
            assert proxy.get("/readyz").status_code == 200
