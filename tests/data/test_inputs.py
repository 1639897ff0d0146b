from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecast_data.decision import read_decision
from ratecast_data.errors import InputError
from ratecast_data.identify import identify_bank, identify_kind
from ratecast_data.inputs import read_inputs

CUT = "The Committee decided to lower the federal funds rate to 4-3/4 to 5 percent."
HISTORY = [1.0] * 24 + [5.33] * 24
RELEASED = date(2024, 9, 18)
DAILY = [(date(2019, 1, 1) + timedelta(days), days / 400) for days in range(2190)]


@pytest.mark.parametrize("form", [list, tuple, np.array, lambda rates: np.float32(rates)])
def test_a_statement_and_its_rates_are_read(form):
    reading = read_inputs(f"September 18, 2024\n{CUT}", form(HISTORY), previous_rate=5.5)
    assert (reading.bank, reading.kind, reading.released) == ("fomc", "statement", RELEASED)
    assert (reading.history_through, reading.decision.change_bp) == ("2024-08", -50)
    assert reading.history.dtype == np.float64
    assert reading.history == pytest.approx(HISTORY)
    assert reading.warnings == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"statement": ""}, "statement: is empty"),
        ({"statement": "<p> 12 ... </p>"}, "statement: has no words"),
        ({"statement": CUT.encode()}, "statement: must be text"),
        ({"statement": "%PDF-1.7 stream"}, "statement: is a PDF"),
        ({"statement": "Rates were cut."}, "bank: the text does not show"),
        ({"statement": "The Fed and the ECB met."}, "bank: the text does not show"),
        ({"statement": "rate " * 40_000}, "statement: is over the limit"),
        ({"bank": "boe"}, "bank: must be one of fomc, ecb"),
        ({"kind": ["speech"]}, "kind: must be one of"),
        ({"released": "2024-09-18"}, "released: needs a date"),
        ({"previous_rate": 550}, "previous_rate: .* basis points"),
        ({"previous_rate": True}, "previous_rate: .* not bool"),
        ({"rate_history": HISTORY[1:]}, "rate_history: needs exactly 48 .* has 47"),
        ({"rate_history": "5.33" * 12}, "rate_history: must be a list"),
        ({"rate_history": np.ones((48, 1))}, "rate_history: .* pair"),
        ({"rate_history": [533] * 48}, "rate_history: .* basis points"),
        ({"rate_history": [0.0533] * 48}, "rate_history: .* over 2 points"),
        ({"rate_history": HISTORY[::-1]}, "rate_history: .* oldest first"),
        ({"rate_history": DAILY}, "released: dated rates need the release date"),
        ({"rate_history": DAILY[:2030], "released": RELEASED}, "no rate for 2024-08"),
        ({"rate_history": [*DAILY, (DAILY[9][0], 1)], "released": RELEASED}, "two .* 2019-01-10"),
        ({"rate_history": [("2024-01-01", 5)], "released": RELEASED}, "needs a date"),
    ],
)
def test_bad_input_names_its_field_and_cause(change, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_inputs(**{"statement": CUT, "rate_history": HISTORY} | change)
    assert "Committee" not in str(refusal.value)


@pytest.mark.parametrize("bad", [float("nan"), 1e999, 10**400, "NaN", "5.33", True, None, [5], 1j])
def test_every_rate_must_be_a_finite_number(bad):
    with pytest.raises(InputError, match="rate_history: rates must be"):
        read_inputs(CUT, [*HISTORY[1:], bad])


def test_dated_points_give_the_complete_months_in_any_order():
    daily = read_inputs(CUT, DAILY[::-1], released=datetime(2024, 9, 18, 14))
    august = [rate for day, rate in DAILY if (day.year, day.month) == (2024, 8)]
    assert daily.history[-1] == pytest.approx(np.mean(august))

    monthly = [point for point in DAILY if point[0].day == 1]
    expected = [rate for day, rate in monthly if date(2020, 9, 1) <= day < date(2024, 9, 1)]
    assert read_inputs(CUT, monthly, released=RELEASED).history.tolist() == expected


def test_doubts_become_warnings():
    reading = read_inputs("1 May 2024\nThe FOMC met.", [0.0533] * 48, released=RELEASED)
    codes = [notice.code for notice in reading.warnings]
    assert codes == ["decision_unknown", "dateline_differs", "history_near_zero"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"Minutes of the Federal Open Market Committee\nMay 1, 2024\n{CUT}", "minutes"),
        ("I am glad to be here. " + "The FOMC has two goals. " * 200, "speech"),
        (f"I recall it well. {CUT}", "speech"),
        (f"Participants noted that hiring had been slow. {CUT}", "minutes"),
        (f"{CUT}\nVoting for this action: A. Roe and B. Poe.", "minutes"),
    ],
)
def test_minutes_and_speeches_announce_nothing(text, kind):
    reading = read_inputs(text, [0.1] * 48)
    assert (reading.kind, reading.decision, reading.released) == (kind, None, None)


@pytest.mark.parametrize(
    "text",
    [
        "My colleagues and I decided to lower the federal funds rate.",
        f"I have news today. {CUT}",
        f"Members agreed that hiring had been slow. Market participants expected a cut. {CUT}",
    ],
)
def test_a_statement_may_borrow_a_little_from_other_kinds(text):
    assert read_inputs(text, HISTORY).decision.action == "cut"


@pytest.mark.parametrize(
    "text",
    [
        "The Monetary Policy Committee voted to raise Bank Rate, unlike the ECB.",
        "The Bank of Canada held its target for the overnight rate, Governing Council said.",
        "The Board raised the cash rate target, as the Federal Reserve has.",
    ],
)
def test_another_banks_text_is_refused(text):
    with pytest.raises(InputError, match="another central bank"):
        identify_bank(text)


@pytest.mark.parametrize(
    ("head", "released"),
    [
        ("Release Date: September 18, 2024\n", RELEASED),
        ("PRESS RELEASE\n18 September 2024\n", RELEASED),
        ("For release at 2:00 p.m. EDT September 18, 2024 ", RELEASED),
        ("Since July 31, 2024 Treasury yields have fallen. ", None),
        ("3 October 2024\n18 September 2024\n", None),
        ("February 30, 2024\n", None),
    ],
)
def test_only_a_dateline_dates_a_text(head, released):
    assert read_inputs(head + CUT, HISTORY).released == released


WORDS = [
    "The Committee", "decided to", "raise", "cut", "keep", "the target range", "deposit rate",
    "rates", "by", "to", "from", "at", "and", "today", "will be", "was", "unchanged", ",", ".",
    "25 basis points", "1/4", "5-1/2", "-0.5%", "-1/4%", "0 percent", "between", "\n", "\ud800",
]  # fmt: skip


@given(st.lists(st.sampled_from(WORDS), max_size=30), st.sampled_from(["fomc", "ecb"]))
def test_any_text_is_read_or_refused(words, bank):
    try:
        reading = read_inputs(" ".join(words), [2.0] * 48, bank=bank)
    except InputError as refusal:
        field = refusal.field
    else:
        field = None
        assert reading.decision.evidence is None or reading.decision.evidence in reading.text
    assert field in (None, "statement", "rate_history")


def test_real_statements_need_no_hints_and_raise_no_doubt_about_their_rates(real_events):
    for row, example in real_events:
        reading = read_inputs(example.document.text, example.history)
        assert (reading.bank, reading.kind) == (row.bank, "statement"), row.id
        assert {notice.code for notice in reading.warnings} <= {"decision_unknown"}, row.id


def test_most_real_documents_show_their_kind(real_examples):
    documents = [example.document for example in real_examples]
    right = [identify_kind(document.text, document.bank) == document.kind for document in documents]
    assert np.mean(right) > 0.99


def test_real_minutes_and_speeches_announce_nothing_without_their_headings(real_examples):
    for example in real_examples:
        document = example.document
        if document.kind in ("minutes", "speech"):
            for text in (document.text[700:], document.text[-5000:]):
                if identify_kind(text, document.bank) not in ("minutes", "speech"):
                    assert read_decision(text, document.bank).action == "unknown", document.id


def test_real_pages_read_as_their_text(data_dir, real_events):
    examples = {(row.bank, row.released.replace("-", "")): example for row, example in real_events}
    pages = [*data_dir.glob("raw/fomc_statement_*.htm"), *data_dir.glob("raw/ecb_decision_*.html")]
    if not pages:
        pytest.skip("the corpus folder has no saved pages")
    for page in pages:
        bank, _, day = page.stem.replace("-", "").split("_")[:3]
        document, history = examples[bank, day].document, examples[bank, day].history
        reading = read_inputs(page.read_text(encoding="utf-8"), history)
        assert (reading.bank, reading.kind) == (bank, "statement"), page.name
        assert reading.released == document.released, page.name
        plain = read_inputs(document.text, history, released=document.released)
        assert reading.decision == plain.decision, page.name


def test_a_long_text_about_europe_is_not_taken_for_the_ecbs():
    text = "Prices in the euro area have behaved as the ECB hoped. " * 100
    with pytest.raises(InputError, match="does not show whose it is"):
        identify_bank(text)
    assert identify_bank(f"{text} The Governing Council will stay alert.") == "ecb"
