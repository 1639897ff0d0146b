import json
import socket
from datetime import date, timedelta

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from pydantic import TypeAdapter
from tests.servers import wait_until

from ratecast import Nowcast

MONTHS = [{"date": f"{y}-{m:02}-01", "rate": 5.33} for y in range(2015, 2021) for m in range(1, 13)]


def test_http_gives_the_in_process_answer(server, nowcaster, nowcast_body):
    extra = {"released": "2020-05-06", "previous_rate": 5.5, "rate_history": MONTHS}
    response = server.http.post("/nowcast", json=nowcast_body | extra)
    served = TypeAdapter(Nowcast).validate_json(response.content)
    points = [(date.fromisoformat(point["date"]), point["rate"]) for point in MONTHS]
    local = nowcaster.nowcast(
        nowcast_body["statement"], points, released=date(2020, 5, 6), previous_rate=5.5
    )
    assert served.network_probabilities == pytest.approx(local.network_probabilities)
    assert (served.decision, served.input_hash) == (local.decision, local.input_hash)
    assert response.headers["x-request-id"] == served.request_id
    assert f"inference;dur={served.latency_ms.inference:.3f}" in response.headers["server-timing"]


def test_many_daily_points_give_the_in_process_answer_or_error(server, nowcaster, nowcast_body):
    released = date(2020, 5, 6)
    points = [(released - timedelta(days), 5 + days / 1e4) for days in range(2500)]
    local = nowcaster.nowcast(nowcast_body["statement"], points, released=released)
    history = [{"date": str(day), "rate": rate} for day, rate in reversed(points)]
    good = nowcast_body | {"rate_history": history, "released": str(released)}
    bad = good | {"rate_history": [*history, {"date": "2020-01-01", "rate": "5"}]}

    alone = [server.http.post("/nowcast", json=body).json() for body in (good, bad)]
    batched = server.http.post("/nowcast/batch", json={"items": [good, bad]}).json()["results"]
    for served, refused in (alone, batched):
        assert served["input_hash"] == local.input_hash
        assert served["probabilities"] == pytest.approx(local.probabilities)
        assert refused["error"]["field"] == "rate_history"
        assert "item 2500 rate" in refused["error"]["message"]


@pytest.mark.parametrize("form", ["{}" + " And more." * 1500, "<p>{}</p>" + "<br>" * 4000])
def test_a_long_text_or_page_gives_the_in_process_answer(server, nowcaster, nowcast_body, form):
    body = nowcast_body | {"statement": form.format(nowcast_body["statement"])}
    served, local = server.http.post("/nowcast", json=body).json(), nowcaster.nowcast(**body)
    assert served["tokens"] == local.tokens
    assert served["network_probabilities"] == pytest.approx(local.network_probabilities)


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        *[
            ({"rate_history": [5.33] * 47 + [bad]}, "rate_history", cause)
            for bad, cause in [
                (float("nan"), "finite"),
                (float("inf"), "finite"),
                (10**400, ""),
                ("NaN", "item 47"),
                (True, "item 47"),
                (None, "item 47"),
            ]
        ],
        ({"rate_history": [5.33] * 47}, "rate_history", "48"),
        ({"rate_history": []}, "rate_history", "48"),
        ({"rate_history": [533] * 48}, "rate_history", "basis points"),
        ({"rate_history": [0.1] * 48}, "rate_history", "2 points"),
        ({"rate_history": "5.33"}, "rate_history", "array"),
        ({"rate_history": [{"date": "May", "rate": 1}]}, "rate_history", "item 0 date"),
        ({"rate_history": [*MONTHS, {"date": "2021-01-01"}]}, "rate_history", "72 rate is req"),
        ({"rate_history": MONTHS}, "released", "release date"),
        ({"released": "2024-02-30"}, "released", "date"),
        ({"released": 20240918}, "released", "date"),
        ({"released": "20240918"}, "released", "date"),
        ({"statement": 5}, "statement", "string"),
        ({"statement": " "}, "statement", "no words"),
        ({"statement": "a. " * 20_000, "bank": "ecb"}, "statement", "32,768 tokens"),
        ({"statement": "Nothing about a bank."}, "bank", ""),
        ({"bank": "boe"}, "bank", "'fomc' or 'ecb'"),
        ({"releasd": "2024-09-18"}, "releasd", "not a known field"),
        ({"two_year_yield": 360}, "two_year_yield", "basis points"),
        ({"two_year_yield": 0.036}, "two_year_yield", "points from the last rate"),
        ({"two_year_yield": "3.6"}, "two_year_yield", "number"),
    ],
)
def test_bad_input_gets_a_422_that_names_it(server, nowcast_body, change, field, cause):
    response = server.http.post("/nowcast", content=json.dumps(nowcast_body | change))
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["field"]) == (422, "invalid_input", field)
    assert cause in error["message"]
    assert "Hiring" not in response.text


@pytest.mark.parametrize("path", ["/nowcast", "/nowcast/batch"])
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 9999, b'{"a": "\\ud800"}'])
def test_a_body_that_is_no_json_object_gets_a_422(server, path, body):
    response = server.http.post(path, content=body)
    assert (response.status_code, response.json()["error"]["field"]) == (422, "body")


@pytest.mark.parametrize(
    "start",
    [
        b"/nowcast HTTP/1.1\r\ncontent-length: 2097153\r\n\r\n",
        b"/nowcast/batch HTTP/1.1\r\ncontent-length: 16777217\r\n\r\n",
        b"/nowcast HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n300000\r\n" + b" " * 2097153,
    ],
    ids=["declared", "batch", "chunked"],
)
def test_a_large_body_is_refused_before_its_end(server, start):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        connection.sendall(b"POST " + start)
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("words", [0, 40_000], ids=["small", "split in the child"])
def test_a_bad_item_fails_only_itself(server, padded, words):
    bad = padded(0) | {"rate_history": [float("nan")] * 48, "statement": "FOMC " * (1 + words)}
    items = [padded(2), bad, "text", padded(1), padded(1) | {"model_id": "another"}]
    response = server.http.post("/nowcast/batch", content=json.dumps({"items": items}))
    longer, nan, text, shorter, pinned = response.json()["results"]
    assert longer["tokens"] == shorter["tokens"] + 1
    codes = [item["error"]["code"] for item in (nan, text, pinned)]
    assert codes == ["invalid_input", "invalid_input", "model_mismatch"]


def test_a_batch_holds_at_most_256_items(server, padded):
    response = server.http.post("/nowcast/batch", json={"items": [padded(100)] * 257})
    assert (response.status_code, response.json()["error"]["field"]) == (422, "items")


def test_model_id_pins_the_model(server, nowcast_body):
    card = server.http.get("/model").json()
    assert card["card"]["parameters"] > 0
    for model_id, status in ((card["id"], 200), ("another", 409)):
        response = server.http.post("/nowcast", json=nowcast_body | {"model_id": model_id})
        assert response.status_code == status


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/x", 404),
        ("GET", "/nowcast", 405),
        ("PUT", "/model", 405),
        ("POST", "/compare", 404),
    ],
)
def test_every_error_has_one_shape(server, method, path, status):
    response = server.http.request(method, path)
    assert response.status_code == status
    assert response.json()["error"].keys() == {"code", "message", "field"}


@pytest.mark.parametrize(("deadline", "status"), [("60000", 200), ("0", 504), ("nan", 422)])
def test_the_deadline_header_is_read(server, nowcast_body, deadline, status):
    response = server.http.post("/nowcast", json=nowcast_body, headers={"X-Deadline-Ms": deadline})
    assert response.status_code == status


def test_a_repeat_is_cached_under_a_request_id_of_its_own(server, padded):
    first, second = (server.http.post("/nowcast", json=padded(77)).json() for _ in range(2))
    assert (first["cached"], second["cached"]) == (False, True)
    assert {k for k in first if first[k] != second[k]} == {"cached", "request_id", "latency_ms"}


def test_the_log_is_an_audit_trail_with_no_text(server, padded):
    answer = server.http.post("/nowcast", json=padded(3), headers={"X-Request-Id": "desk-7"}).json()
    (line,) = wait_until(
        lambda: [e for e in server.events("nowcast") if e["request_id"] == "desk-7"]
    )
    assert (line["input_hash"], line["model"]) == (answer["input_hash"], answer["model"]["id"])
    assert line["probabilities"] == answer["probabilities"]
    assert "Committee" not in server.log.read_text()


def test_a_key_guards_all_but_the_probes_and_the_docs(serve, nowcast_body):
    server = serve("--no-cache", env={"RATECAST_API_KEY": "s3cret"})
    for wrong in ("", "Bearer", "Bearer s3cre", "Basic s3cret", "Bearer s3cr\xe9t"):
        headers = {"Authorization": wrong.encode()}
        assert server.http.post("/nowcast", json=nowcast_body, headers=headers).status_code == 401
    assert {server.http.get(path).status_code for path in ("/model", "/metrics")} == {401}
    for path in ("/livez", "/readyz", "/"):
        assert server.http.get(path, follow_redirects=True).status_code == 200
    assert server.http.get("/openapi.json").json()["paths"]["/nowcast"]["post"]["security"]

    server.http.headers["Authorization"] = "Bearer s3cret"
    answers = [server.http.post("/nowcast", json=nowcast_body).json() for _ in range(2)]
    assert [answer["cached"] for answer in answers] == [False, False]
    # The rehearsals at start-up leave no trace.
    assert server.metric("ratecast_stage_seconds_count", stage="inference") == 2
    assert server.metric("ratecast_predictions_total", bank="fomc", label="down") == 2
    assert server.metric("ratecast_errors_total", code="unauthorized") == 7
    server.stop()
    assert "s3cre" not in server.log.read_text()


def test_responses_keep_to_the_openapi_document(server, nowcast_body):
    schema = schemathesis.openapi.from_dict(server.http.get("/openapi.json").json())
    checks = schemathesis.checks
    checks.load_all_checks()
    wanted = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    statuses = set()

    def check(case):
        (case.headers or {}).pop("X-Deadline-Ms", None)  # its 504 is no fault
        statuses.add(case.call_and_validate(base_url=server.url, checks=wanted).status_code)

    for operation in (result.ok() for result in schema.get_all_operations()):
        modes = schemathesis.GenerationMode if operation.method == "post" else ["positive"]
        for mode in map(schemathesis.GenerationMode, modes):
            quickly = settings(max_examples=10, suppress_health_check=list(HealthCheck))
            quickly(given(operation.as_strategy(generation_mode=mode))(check))()
    check(schema["/nowcast"]["POST"].Case(body=nowcast_body))
    with_previous = nowcast_body | {"previous_statement": "The Committee left rates unchanged."}
    check(schema["/explain"]["POST"].Case(body=with_previous))
    check(schema["/nowcast/batch"]["POST"].Case(body={"items": [nowcast_body]}))
    assert statuses == {200, 404, 422} | statuses & {409}
