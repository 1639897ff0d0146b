import pytest

from ratecast_data.inputs import clean_statement
from ratecast_data.names import MAX_TOKENS
from ratecast_data.rate_file import parse_rates
from ratecast_loadtest.bench import Options
from ratecast_loadtest.features import files, floors, formats, requests, training
from ratecast_loadtest.features.cases import HTTP, PYTHON, cases_table, command_ms, rigged
from ratecast_loadtest.features.samples import RELEASED
from ratecast_loadtest.harness import BenchError


@pytest.fixture(scope="module")
def rig():
    with rigged(Options()) as rig:
        yield rig


@pytest.fixture(autouse=True)
def known_machine(monkeypatch):
    monkeypatch.setattr(floors, "flops_per_core", lambda: 1e9)
    monkeypatch.setattr(floors, "bytes_per_second", lambda: 1e9)


@pytest.mark.parametrize("name", files.RATE_FILES)
def test_each_rate_file_holds_the_rates_that_it_was_given(name):
    points, (write, _) = formats.daily_rates(1, RELEASED, 5.1), files.RATE_FILES[name]
    assert parse_rates(write(points)) == points


def test_a_page_and_a_pdf_read_as_their_text_in_process_and_over_http(rig):
    words = clean_statement(rig.statement.text).split()
    for case in (files.page(rig, rig.statement), files.pdf(rig, rig.statement)):
        assert case.calls[PYTHON]().split() == case.calls[HTTP]()["statement"].split() == words


def test_every_interface_is_given_the_same_job(rig):
    case = requests.redline(rig, rig.decision)
    _, local, bare, *clients = (call() for call in case.calls.values())
    assert bare["redline"]["similarity"] == pytest.approx(local.redline.similarity, abs=1e-3)
    assert {one.nowcast.input_hash for one in (local, *clients)} == {bare["nowcast"]["input_hash"]}
    assert command_ms(*case.command) > 0


def test_the_longest_sample_is_just_within_the_limit(rig):
    assert 0.98 * MAX_TOKENS < rig.nowcaster.nowcast(**rig.limit.body).tokens <= MAX_TOKENS


def test_a_command_that_fails_is_never_timed():
    with pytest.raises(BenchError, match="cannot read"):
        command_ms("predict", "missing.txt", "--rates", "missing.csv")


def test_each_training_phase_has_its_steps_timed_and_counted(recipe, corpus, tmp_path):
    early, late = training.steps(recipe, corpus, tmp_path)
    assert 0 < early["floor_ms"] < late["floor_ms"]  # a toy window is shorter than a document
    assert (tmp_path / "result.json").exists()


def test_a_rows_ratios_are_those_of_its_first_interface():
    row = {
        "feature": "A",
        "input": "b",
        "floor_ms": 1.0,
        "ms": {"CLI": 90.0, "HTTP": 6.0, "Library": 3.0},
    }
    assert cases_table([row]).splitlines()[-1].replace("|", "").split()[-2:] == ["6.00x", "2.00x"]
