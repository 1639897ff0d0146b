import asyncio
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import active_children
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.servers import wait_until

from ratecast import AsyncClient, Client, InputError, ModelMismatchError, Nowcaster
from ratecast.cli import main
from ratecast.explain.explainer import Explainer
from ratecast_data.text import clean
from ratecast_model.calibration import softmax

RECIPE = "Whisk the eggs with the sugar, fold in the flour, and bake the cake until it is golden."
LONG = " Growth has been steady." * 600


def phrases_of(explanation):
    return [phrase for sentence in explanation.sentences for phrase in sentence.phrases]


def total(parts):
    return np.sum([list(part.contribution.values()) for part in parts], axis=0)


def assert_exact(explanation):
    logits = total(explanation.sentences) + list(explanation.baseline.values())
    network = list(explanation.nowcast.network_probabilities.values())
    assert softmax(logits) == pytest.approx(network, abs=1e-5)
    for sentence in explanation.sentences:
        assert total(sentence.phrases) == pytest.approx(total([sentence]))


def test_contributions_sum_to_the_forecast_that_nowcast_gives(nowcaster, example):
    explanation = nowcaster.explain(**example)
    assert_exact(explanation)
    nowcast = nowcaster.nowcast(example["statement"], example["rate_history"])
    call = {"request_id": nowcast.request_id, "latency_ms": nowcast.latency_ms}
    assert replace(explanation.nowcast, **call) == nowcast


@given(st.text('Rate cut. 45%-/,\n "İ¼', max_size=80))
def test_phrases_cover_the_text_and_its_tokens(nowcaster, tail):
    statement = f"The FOMC decided to raise the federal funds rate from 4% to 5 per cent. {tail}"
    explanation = nowcaster.explain(statement, [4.5] * 48, kind="speech")
    assert_exact(explanation)
    paragraphs = {}
    for sentence in explanation.sentences:
        paragraphs.setdefault(sentence.paragraph, []).extend(p.text for p in sentence.phrases)
    text = clean(statement)
    assert "\n".join(map(" ".join, paragraphs.values())) == text
    assert sum(nowcaster.bundle.tokenizer.word_lengths(text)) + 2 == explanation.nowcast.tokens


@pytest.mark.parametrize(
    ("decision", "label"),
    [
        ("raise the target range for the federal funds rate to 5-1/4 to 5-1/2 percent", "up"),
        ("lower the target range for the federal funds rate to 4-3/4 to 5 percent", "down"),
    ],
)
def test_removing_the_top_phrases_moves_the_answer_more_than_removing_random_ones(
    nowcaster, example, decision, label
):
    # Not for a hold: without its decision, a text still reads as one.
    held = "maintain the target range for the federal funds rate at 5 to 5-1/4 percent"
    body, _ = example["previous_statement"].split("Voting for")  # the roll call has its own test
    statement, rates = body.replace(held, decision), [5.1] * 48
    explanation = nowcaster.explain(statement, rates)
    phrases = phrases_of(explanation)

    def fall(removed):
        text = " ".join(p.text for index, p in enumerate(phrases) if index not in removed)
        after = nowcaster.nowcast(text, rates, bank="fomc", kind="statement")
        return explanation.nowcast.network_probabilities[label] - after.network_probabilities[label]

    top = sorted(range(len(phrases)), key=lambda index: -phrases[index].contribution[label])[:3]
    random = Random(0)
    by_chance = [abs(fall(random.sample(range(len(phrases)), 3))) for _ in range(30)]
    assert fall(top) > 2 * np.mean(by_chance)


@pytest.mark.xfail(strict=True, reason="a limit in the model card: unfamiliar names distract it")
def test_a_roll_call_does_not_sway_the_network(nowcaster, example):
    nowcast = nowcaster.nowcast(example["statement"], example["rate_history"])
    assert nowcast.network_probabilities["down"] > 0.85


def test_each_sentence_has_its_own_stance(nowcaster, nowcast_body):
    hawkish = "Inflation is far too high, and further increases in the rate will be needed."
    dovish = "The economy is weakening sharply, and further easing will be needed."
    text = f"{hawkish} {dovish} {nowcast_body['statement']}"
    first, second, *_ = nowcaster.explain(text, nowcast_body["rate_history"]).sentences
    assert (first.text, second.text) == (hawkish, dovish)
    assert first.stance.score > 0 > second.stance.score


def test_the_example_has_dissents_and_a_dovish_change(nowcaster, example):
    explanation = nowcaster.explain(**example)
    dissents = [(dissent.name, dissent.preferred) for dissent in explanation.dissents]
    assert dissents == [("G. Coe", "higher"), ("H. Zoe", "lower")]
    before = nowcaster.nowcast(example["previous_statement"], example["rate_history"]).stance
    change = explanation.nowcast.stance.score - before.score
    assert explanation.redline.stance_change == pytest.approx(change, abs=1e-5)
    assert change < 0


def test_a_letterhead_is_no_change(nowcaster, example):
    previous = f"For immediate release\n\n{example['statement']}"
    redline = nowcaster.explain(**example | {"previous_statement": previous}).redline
    assert (redline.similarity, redline.stance_change) == (1, pytest.approx(0, abs=1e-5))


def test_a_text_that_is_off_topic_is_given_no_reasons_and_no_stance(nowcaster, example):
    explanation = nowcaster.explain(**example | {"statement": RECIPE}, bank="fomc")
    assert (explanation.sentences, explanation.redline.stance_change) == ((), None)
    assert (
        nowcaster.explain(**example | {"previous_statement": RECIPE}).redline.stance_change is None
    )


@pytest.mark.parametrize(
    ("previous", "cause"), [("", "empty"), ("%PDF-1.7", "PDF"), ("a. " * 20_000, "tokens")]
)
def test_a_bad_previous_statement_is_named(nowcaster, example, previous, cause):
    with pytest.raises(InputError, match=f"^previous_statement: .*{cause}"):
        nowcaster.explain(**example | {"previous_statement": previous})


def test_what_a_model_does_not_read_contributes_nothing(make_bundle, example):
    explanation = Nowcaster(make_bundle(keep_last=64).folder).explain(**example)
    assert_exact(explanation)
    first, *_, last = explanation.sentences
    assert (first.stance, set(first.contribution.values())) == (None, {0})
    assert last.stance


def test_an_engine_without_features_leaves_explanations_to_the_cpu(gated, example, monkeypatch):
    gated.engine.name = "triton"
    monkeypatch.setattr("ratecast.nowcaster.open_engine", lambda *_: gated.engine)
    explanation = Nowcaster().explain(**example)
    assert_exact(explanation)
    assert explanation.nowcast.model.engine == "onnx-cpu"


def test_the_embedding_puts_like_texts_together(nowcaster, example):
    statement, rates = example["statement"], example["rate_history"]
    texts = (statement, statement.replace("modestly", "slightly"), example["previous_statement"])
    one, like, unlike = (nowcaster.embed(text, rates) for text in texts)
    assert one.shape == (nowcaster.bundle.config.width,)
    assert 0 < np.linalg.norm(one - like) < np.linalg.norm(one - unlike)
    with pytest.raises(ModelMismatchError):
        nowcaster.embed(statement, rates, model_id="another")


@pytest.mark.parametrize("long", [None, "statement", "previous_statement"])
def test_both_clients_give_the_in_process_explanation(server, nowcaster, example, long):
    if long:
        example[long] += LONG

    async def ask():
        async with AsyncClient(server.url) as client:
            return await client.explain(**example)

    local = nowcaster.explain(**example)
    with Client(server.url) as client:
        for served in (client.explain(**example), asyncio.run(ask())):
            assert replace(served, nowcast=local.nowcast) == local
            assert served.nowcast.input_hash == local.nowcast.input_hash
    assert "Committee" not in server.log.read_text()


def test_explanations_queue_apart_from_nowcasts(
    serve_gated, gated, example, nowcast_body, monkeypatch
):
    server, explain, begun = serve_gated(workers=1, queue_size=4), Explainer.explain, []

    def held(self, outline):
        begun.append(outline)
        assert gated.engine.release.wait(60)
        return explain(self, outline)

    def post(body=example, **headers):
        return server.http.post("/explain", content=json.dumps(body), headers=headers).status_code

    others = set(active_children())
    monkeypatch.setattr(Explainer, "explain", held)
    with ThreadPoolExecutor() as pool:
        long = pool.submit(post, example | {"previous_statement": LONG})
        running = pool.submit(post)
        wait_until(lambda: len(begun) == 2)  # so the long one holds up no other
        assert post(**{"X-Deadline-Ms": "20"}) == 504
        waiting = pool.submit(post)
        wait_until(lambda: server.metric("ratecast_queue_depth", lane="explanations"))
        assert post() == 429
        (reader,) = set(active_children()) - others
        os.kill(reader.pid, signal.SIGSTOP)
        for tail in ("", "<br>" * 4000):
            body = nowcast_body | {"statement": f"<p>{nowcast_body['statement']}</p>{tail}"}
            assert server.http.post("/nowcast", json=body).status_code == 200
        gated.engine.release.set()
    assert {call.result() for call in (long, running, waiting)} == {200}
    assert len(begun) == 3
    assert server.metric("ratecast_requests_total", route="/explain", status="200") == 3
    assert server.metric("ratecast_stage_seconds_count", stage="total", lane="explanations") == 2
    wait_until(lambda: len(server.events("explain")) == 3)


@pytest.fixture
def command(tmp_path, example):
    for name, content in example.items():
        (tmp_path / name).write_text(str(content))
    statement, previous, rates = (str(tmp_path / name) for name in example)
    return ["explain", statement, "--rates", rates, "--previous", previous]


def test_the_command_prints_reasons_and_a_redline(command, capsys):
    assert main(command) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for part in ("cut by 25 bp", "H. Zoe, for a lower rate", "[-maintain-] {+lower+} the target"):
        assert part in printed


def test_the_command_prints_what_the_service_returns(command, capsys, server, example):
    main([*command, "--json"])
    printed = json.loads(capsys.readouterr().out)
    served = server.http.post("/explain", json=example).json()
    assert {key for key in served if printed[key] != served[key]} == {"nowcast"}
    assert printed["nowcast"]["input_hash"] == served["nowcast"]["input_hash"]


def test_the_command_says_which_statement_it_cannot_read(command, capsys):
    assert main([*command[:-1], "missing.pdf"]) == 1
    assert capsys.readouterr().err.startswith("ratecast: previous_statement: cannot read missing")
