import json
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from ratecast.cli import main
from ratecast_export.timing import Timing, hyena_flops, side_by_side
from ratecast_loadtest import contenders, headline, publish
from ratecast_loadtest.harness import BenchError, Connection, running, serving
from ratecast_loadtest.report import Target, figure, targets_table
from ratecast_loadtest.statements import EXAMPLE, statements
from ratecast_loadtest.sweep import sweep
from ratecast_loadtest.tuning import use_onednn
from ratecast_model.config import PRESETS
from ratecast_model.hyena import Hyena
from ratecast_model.longformer import Longformer

DOCS = Path(__file__).parents[2] / "docs"


def test_calls_take_turns_after_a_warm_up_and_are_waited_for():
    order = []
    calls = {name: partial(order.append, name) for name in "ab"}
    timings = side_by_side(calls, rounds=2, turn_s=0, synchronise=partial(order.append, "."))
    assert "".join(order) == "a.b." * 3
    assert [timing.samples for timing in timings.values()] == [2, 2]


def test_p99_is_a_sample_that_was_seen():
    assert Timing.of([3.0, 1.0, 50.0]) == Timing(3.0, 50.0, 1.0, 3)
    assert Timing.of([float(n) for n in range(1, 201)]).p99_ms == 198


@pytest.mark.parametrize("preset", PRESETS)
def test_the_flop_count_is_that_of_the_networks_dense_layers(preset):
    config = replace(PRESETS[preset], width=16, rotary_dims=8)
    with FlopCounterMode(display=False) as counter:
        Hyena(config)(torch.ones(1, 512).long(), torch.tensor([512]), torch.ones(1, 48, 3))
    dense = ("project_in", "project_out", "mlp_in", "mlp_out", "fuse_text")
    counts = counter.get_flop_counts()
    counted = sum(sum(ops.values()) for name, ops in counts.items() if name.endswith(dense))
    assert hyena_flops(config, 512) == counted


def test_a_missed_target_says_so():
    rows = targets_table([Target("a", 7.9, "at least", 8), Target("b", 7.9, "at most", 8)])
    assert [row.split("|")[-2].strip() for row in rows.splitlines()[2:]] == ["**no**", "yes"]
    assert [*map(figure, (0, 0.5, 99.96, 1234.5))] == ["0", "0.500", "100", "1,234"]


def test_a_server_that_fails_to_start_is_an_error(tmp_path):
    with pytest.raises(BenchError, match="did not start"), serving(model=tmp_path):
        pass


def test_the_baseline_gives_the_services_answer_and_a_refusal_is_never_timed(
    make_bundle, monkeypatch
):
    monkeypatch.setenv("RATECAST_API_KEY", "would lock the benchmark out")
    folder = make_bundle().folder
    with (
        serving(model=folder) as server,
        running(sys.executable, "-m", "ratecast_loadtest.plain_server", str(folder)) as baseline,
        closing(Connection(server.port)) as tuned,
        closing(Connection(baseline.port)) as plain,
    ):
        ours, theirs = (connection.post("/nowcast", EXAMPLE) for connection in (tuned, plain))
        with pytest.raises(BenchError, match="422"):
            tuned.post("/nowcast", EXAMPLE | {"rate_history": []})
    assert ours["decision"] == theirs["decision"]
    assert ours["network_probabilities"] == pytest.approx(theirs["network_probabilities"], abs=2e-4)
    assert server.process.poll() is not None


def test_the_headline_runs_without_a_corpus_and_publishes_itself(tmp_path, monkeypatch, capsys):
    shape = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    peer = Longformer.from_config(**shape)
    peer.encode = lambda text: (torch.full((1, 512), 5), False)
    monkeypatch.setattr(Longformer, "load", lambda source: peer)
    monkeypatch.setattr(headline, "side_by_side", lambda calls, **_: side_by_side(calls, turn_s=0))
    monkeypatch.setattr(headline, "_PAUSE_S", 0)
    monkeypatch.delenv("RATECAST_DATA", raising=False)
    page = tmp_path / "speed.md"
    page.write_text("before\n<!-- bench headline -->\nstale\n<!-- end -->\nafter\n")

    assert main(["bench", "--json", "--publish", str(tmp_path)]) == 0
    result = json.loads(capsys.readouterr().out)
    (group,) = result["groups"].values()
    assert list(result["groups"]) == ["invented FOMC statement"]
    assert group["stages_ms"]["http"]["inference"] > 0  # so nothing came from the cache
    text = page.read_text()
    assert text.startswith("before")
    assert text.endswith("after\n")
    assert "stale" not in text
    assert f"{peer.parameters:,}" in text


def test_each_banks_recent_statements_are_kept_apart(data_dir):
    groups = statements(data_dir)
    assert [name.split()[0] for name in groups] == ["FOMC", "ECB"]
    assert [len({body["statement"] for body in bodies}) for bodies in groups.values()] == [6, 6]


def test_a_row_says_whether_the_model_or_the_time_limit_ended_it(make_bundle):
    builders = {("small", "as served"): partial(contenders.hyena, make_bundle().folder, 1)}
    (row,) = sweep(builders, {16: 1, 40_000: 1}, limit_s=1e6)
    assert (row["ended_by"], [cell["tokens"] for cell in row["cells"]]) == ("model", [16])
    (row,) = sweep(builders, {16: 1, 32: 1}, limit_s=0)
    assert (row["ended_by"], [cell["tokens"] for cell in row["cells"]]) == ("time", [16])


def test_a_set_up_that_changes_the_answer_is_not_timed(make_bundle):
    builders = {
        ("small", setup): partial(contenders.hyena, make_bundle(seed).folder, 1)
        for seed, setup in enumerate(("stock", "tuned"))
    }
    with pytest.raises(BenchError, match="another answer when tuned"):
        sweep(builders, {16: 1}, limit_s=1)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
def test_onednn_layers_equal_torchs():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(8, 24), torch.nn.Linear(24, 5, bias=False))
    x = torch.randn(7, 8)
    expected = network(x)
    use_onednn(network)
    assert not any(isinstance(layer, torch.nn.Linear) for layer in network)
    torch.testing.assert_close(network(x), expected)


def test_the_published_tables_are_those_of_the_stored_results():
    page = DOCS / "performance.md"
    assert "<!-- bench models -->" in page.read_text("utf-8")
    assert publish.with_tables(page) == page.read_text("utf-8")
