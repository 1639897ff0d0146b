from datetime import date

import pytest

from ratecast_data.decision import mentions_rate_setting, read_decision
from ratecast_data.errors import InputError
from ratecast_data.text import clean, sentences

RANGE = "the target range for the federal funds rate"
HOLD = f"The Committee decided to maintain {RANGE} at 2 to 2-1/4 percent."
HIKE = f"The Committee decided to raise {RANGE} to 2-1/4 to 2-1/2 percent."


def read(text, bank="fomc", **given):
    decision = read_decision(clean(text), bank, **given)
    return decision.action, decision.change_bp, decision.lower_bp, decision.upper_bp


def action_of(change_bp):
    return "hike" if change_bp > 0 else "cut" if change_bp < 0 else "hold"


@pytest.mark.parametrize(
    "level",
    [
        "5\u20111/4 to 5-1/2 percent",
        "5¼ to 5½ percent",
        "5¼ to 5½",
        "5.25%-5.50%",
        "5.25\u20135.5 per cent",
        "5-1/4 percent to 5-1/2 percent",
        "between 5.25 and 5.5 percent",
    ],
)
def test_a_range_is_read_however_it_is_spelt(level):
    assert read(f"The Committee kept the range<b> </b>at {level}.") == ("hold", 0, 525, 550)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"The Committee voted 9-3 to cut {RANGE} by fifty basis points.",
            ("cut", -50, None, None),
        ),
        (
            f"By a vote of ten to two, the Committee, however, kept {RANGE}.",
            ("hold", 0, None, None),
        ),
        (
            "We raised our policy rate by 25 basis points today, bringing the target range to 3 to "
            "3-1/4 percent.",
            ("hike", 25, 300, 325),
        ),
        (
            "The FOMC approved a half-point cut, taking the target range to 1 to 1-1/4 percent.",
            ("cut", -50, 100, 125),
        ),
        (
            "The target range will be 3 to 3.25 percent, compared with 2.5 to 2.75 percent.",
            ("hike", 50, 300, 325),
        ),
        ("The target range of 3 to 3-1/4 percent remains in place.", ("hold", 0, 300, 325)),
        (
            "In determining how long to keep the current 1 to 1-1/4 percent target range, the "
            "Committee will watch wages.",
            ("hold", 0, 100, 125),
        ),
        (f"The FOMC approved a quarter-point increase in {RANGE}.", ("hike", 25, None, None)),
        (
            f"{RANGE} was cut by three-quarters of a percentage point today.",
            ("cut", -75, None, None),
        ),
        ("The Fed moved its policy rate from 3 percent to 2.5 percent.", ("cut", -50, 250, 250)),
        (
            f"We moved {RANGE} from 1 to 1-1/4 percent to 1-1/2 to 1-3/4 percent.",
            ("hike", 50, 150, 175),
        ),
        (
            f"We moved {RANGE} to 1 to 1-1/4 percent from 1-1/2 to 1-3/4 percent.",
            ("cut", -50, 100, 125),
        ),
        ("The target range will be 4 to 4.25 percent, up 25 basis points.", ("hike", 25, 400, 425)),
        (
            f"The Committee weighed a cut but decided to leave {RANGE} alone.",
            ("hold", 0, None, None),
        ),
        (f"Having cut in June, the Committee today held {RANGE} steady.", ("hold", 0, None, None)),
        (f"The Committee decided not to change {RANGE}.", ("hold", 0, None, None)),
        (f"The Committee decided to set {RANGE} at 0-1/4 percent.", ("unknown", None, 0, 25)),
    ],
)
def test_wordings_of_a_decision(text, expected):
    assert read(text) == expected


ASIDES = [
    "The Committee decided to reduce the pace of its asset purchases.",
    "It will be appropriate to raise the target range when the labor market improves.",
    f"The Committee decided not to raise {RANGE}.",
    f"The Committee has not decided to raise {RANGE}.",
    f"The Committee decided against an increase in {RANGE}.",
    f"In March, the Committee decided to lower {RANGE} by 50 basis points.",
    f"At that meeting, the Committee decided to lower {RANGE}.",
    f"After the crash of 1987, the Committee decided to lower {RANGE}.",
    f"The Committee lowered {RANGE} by 50 basis points last year.",
    f"The Committee raised {RANGE} to 5 percent, back in 2006.",
    f"The Committee raised {RANGE} to 5 percent to cool the boom of 2006.",
    f"The Committee raised {RANGE} by 75 basis points and then paused, all in the spring.",
    f"The Committee has raised {RANGE} by 425 basis points.",
    f"The Committee will raise {RANGE} by 25 basis points at its next meeting.",
    f"The Committee will raise {RANGE} to 3 percent, effective next June.",
    f"The Committee decided to raise {RANGE} to 3 percent if inflation persists.",
    f"If the Committee decided to raise {RANGE}, it would say so.",
    f"Had inflation risen, the Committee would have raised {RANGE} today.",
    f"The Committee raises {RANGE} to cool the economy.",
    f"The Committee raises {RANGE} when inflation is high.",
    f"It is not true that the Committee decided to raise {RANGE}.",
    f"Some expected that today the Committee would lower {RANGE}.",
    f"Two members voted to raise {RANGE} by 25 basis points.",
    f"A minority of the Committee voted to raise {RANGE} by 25 basis points.",
    f"A. Roe dissented; she voted to lower {RANGE}.",
    "The Bank of England met today, and it decided to raise its policy rate.",
    "The Riksbank met on Monday. It decided to raise its policy rate.",
    "The Riksbank met on Monday. Its policy rate was raised to 3 percent.",
    "The ECB decided today to raise its key interest rates by 25 basis points.",
    "In Canada, the policy rate was raised by 25 basis points today.",
    "The Board decided to raise the interest rate on reserve balances to 2.2 percent.",
    "The Committee decided to lower the rate on its swap lines by 25 basis points.",
    "The Committee decided to raise the target range for money growth.",
    "The Committee lowered its policy rate projection.",
    "Interest rates rose by 50 basis points.",
    "Mortgage rates are up today, and interest rates rise further out the curve.",
    "The effective federal funds rate rose to 2.3 percent today.",
    f"Did the Committee decide to raise {RANGE}?",
]


@pytest.mark.parametrize("aside", ASIDES)
def test_an_aside_is_no_decision_and_changes_none(aside):
    assert read(aside) == ("unknown", None, None, None)
    assert read(f"{aside} {HOLD} {aside}") == ("hold", 0, 200, 225)


@pytest.mark.parametrize(
    "text",
    [
        f"{HOLD} {HIKE}",
        f"The Committee decided to raise {RANGE} from 3 percent to 2 percent.",
        f"We will maintain {RANGE} at 3 percent from tomorrow, an increase of 25 basis points.",
        f"We add a quarter point. The Committee will keep {RANGE} at 3 to 3-1/4 percent.",
        f"The Committee decided to keep {RANGE} under review.",
        f"The Committee decided to tighten by 25 basis points, leaving {RANGE} at 2 percent.",
    ],
)
def test_a_doubt_gives_unknown(text):
    assert read(text)[0] == "unknown"


def test_answers_to_questions_are_not_read():
    transcript = f"CHAIR ROE. Welcome. {HOLD}\nBEE POE. Why?\nCHAIR ROE. Well. We raised rates."
    assert read(transcript)[0] == "hold"


def test_the_previous_rate_gives_the_size_and_the_direction():
    assert read(HIKE, previous_rate=2.25) == ("hike", 25, 225, 250)
    established = "The Committee decided to establish a target range of 0 to 1/4 percent."
    assert read(established, previous_rate=1) == ("cut", -75, 0, 25)
    with pytest.raises(InputError, match="previous_rate: does not fit"):
        read(HIKE, previous_rate=3)
    with pytest.raises(InputError, match="previous_rate: does not fit"):
        read(HIKE, previous_rate=0.0225)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The deposit rate, which steers our stance, is cut by ten basis points to 1.4%.",
            ("cut", -10, 140, 140),
        ),
        (
            "The Council cut its key rates by 10 basis points. The main refinancing rate and the "
            "deposit rate will be lowered to 0.05% and \u22120.20% respectively.",
            ("cut", -10, -20, -20),
        ),
        (
            "The deposit rate will be raised by 50 basis points to 2% and applied from 9 June.",
            ("hike", 50, 200, 200),
        ),
        (
            "The deposit rate will be 2%. This rate is the same as before.",
            ("hold", 0, 200, 200),
        ),
        (
            "The Federal Reserve decided to lower its policy rate. The deposit rate stays at 2%.",
            ("hold", 0, 200, 200),
        ),
    ],
)
def test_ecb_rates_are_bound_by_name(text, expected):
    assert read(text, "ecb") == expected


def test_the_date_chooses_the_ecb_rate():
    text = "The main refinancing rate will be cut to 0.5%. The deposit rate remains at 0%."
    assert read(text, "ecb", released=date(2013, 1, 1)) == ("cut", None, 50, 50)
    assert read(text, "ecb", released=date(2015, 1, 1)) == ("hold", 0, 0, 0)
    assert read_decision(text, "ecb").rate == "main_refinancing"


@pytest.mark.parametrize(
    ("sentence", "reveals"),
    [
        (HIKE, True),
        ("The Board approved an increase in the discount rate.", True),
        ("Voting against was A. Roe, who preferred no change.", True),
        ("The rate on the deposit facility will be 2%.", True),
        ("Today's action should support growth.", True),
        ("The Committee expects further increases in the target range.", True),
        ("The unemployment rate has stayed low.", False),
        ("In considering any change to the target range, we will study the data.", False),
    ],
)
def test_sentences_that_give_the_decision_away(sentence, reveals):
    assert mentions_rate_setting(sentence) is reveals


def test_real_decisions_are_never_wrong_and_nearly_all_read(real_examples):
    announcing = [example for example in real_examples if example.decision_bp is not None]
    read_of = {"statement": [], "press_conference": []}
    for example in announcing:
        document = example.document
        decision = read_decision(document.text, document.bank, document.released)
        assert decision.action in (action_of(example.decision_bp), "unknown"), document.id
        assert decision.change_bp in (example.decision_bp, None), document.id
        read_of[document.kind].append(decision.action != "unknown")
    assert sum(read_of["statement"]) >= 0.975 * len(read_of["statement"])
    assert sum(read_of["press_conference"]) >= 0.8 * len(read_of["press_conference"])


def test_real_statements_since_2000_are_read_if_they_state_their_decision(real_events):
    unread = {
        row.released
        for row, example in real_events
        if row.released >= "2000"
        and read(example.document.text, row.bank, released=example.document.released)[0]
        == "unknown"
    }
    assert unread <= {"2007-08-17", "2008-12-16"}  # one names no rate, the other no direction


def test_real_statements_read_the_same_on_one_line(real_events):
    for row, example in real_events:
        text = example.document.text
        if (decision := read(text, row.bank))[0] != "unknown":
            assert read(text.replace("\n", " "), row.bank) == decision, row.id


def test_real_levels_follow_from_the_decisions(real_events):
    last = {}
    for row, example in real_events:
        decision = read_decision(example.document.text, row.bank, example.document.released)
        rate, level = last.get(row.bank, (None, None))
        if decision.upper_bp is not None:
            assert rate != decision.rate or decision.upper_bp == level + row.decision_bp, row.id
            last[row.bank] = decision.rate, decision.upper_bp
        elif rate:
            last[row.bank] = rate, level + row.decision_bp
    assert len(last) == 2


def test_real_statements_keep_no_decision_once_it_is_taken_out(real_events):
    for row, example in real_events:
        rest = [s for s in sentences(example.document.text) if not mentions_rate_setting(s)]
        assert read_decision("\n".join(rest), row.bank).evidence is None, row.id
