"""Inputs that break other tools of this kind. Each stands for a kind of fault."""

from datetime import date, timedelta

import pytest

from ratecast_data.errors import InputError
from ratecast_data.rate_file import parse_rates
from ratecast_data.statement_file import statement_text
from ratecast_data.text import clean
from ratecast_data.votes import read_dissents

KEPT = "The Committee kept the range{}."
HOLD = "The Committee decided to keep the target range at 5-1/4 to 5-1/2 percent."
HIKE = "The Committee decided to raise the target range to 5-1/4 to 5-1/2 percent."
SPLIT = (
    "The Committee kept the range. Voting against were A. Roe, who preferred to lower it, and "
    "B. Poe, who preferred to raise it."
)
BOLDER = f"{HIKE} Voting against was A. Roe, who preferred to raise it by half a point."
OTHER_TEXT = "The unemployment rate moved within a narrow range last year. " * 1000
RELEASED = date(2024, 9, 18)
MONTHLY = [(date(2020 + n // 12, n % 12 + 1, 1), 5.33) for n in range(56)]  # to August 2024

# The text, the last monthly rate, other fields, and what the decision must hold.
DECISIONS = {
    **{
        name: (KEPT.format(level), 5.33, {}, {"lower_bp": 525, "upper_bp": 550})
        for name, level in {
            "non-breaking hyphen": " at 5\u20111/4 to 5-1/2 percent",
            "fraction signs": " at 5¼ to 5½",
            "decimals": " at 5.25%-5.50%",
            "markup for a space": "<b> </b>at 5-1/4 to 5-1/2 percent",
        }.items()
    },
    "dissents both ways": (SPLIT, 5.33, {}, {"action": "hold", "votes_against": 2}),
    "tally with an entity": (
        f"The FOMC approved the following statement by a 9 &#8211; 3 vote: {HOLD}",
        5.33,
        {},
        {"action": "hold", "votes_for": 9, "votes_against": 3},
    ),
    "boilerplate in the first paragraph": (
        "For release at 10:00 a.m. EST Share The Committee decided today to lower the target range "
        "to 1 to 1-1/4 percent.",
        1.58,
        {},
        {"action": "cut", "upper_bp": 125},
    ),
    "purchases reduced": (
        f"The Committee decided to reduce the pace of its asset purchases. {HOLD}",
        5.33,
        {},
        {"action": "hold"},
    ),
    "guidance": (
        f"{HOLD} It will be appropriate to raise the target range when the labor market improves.",
        5.33,
        {},
        {"action": "hold"},
    ),
    "another rate lowered": (
        "The Governing Council decided to lower the interest rate on its long-term loans by 25 "
        "basis points. The key ECB interest rates remain unchanged.",
        -0.45,
        {},
        {"action": "hold"},
    ),
    "rates bound by name": (
        "The deposit, refinancing and lending rates become 3.50%, 3.65% and 3.90% respectively.",
        3.66,
        {"bank": "ecb"},
        {"upper_bp": 350},
    ),
    "before other text": (f"{HIKE} {OTHER_TEXT}", 5.08, {}, {"action": "hike", "evidence": HIKE}),
    "after other text": (OTHER_TEXT + HIKE, 5.08, {}, {"action": "hike", "evidence": HIKE}),
    "a dissenter's size": (BOLDER, 5.08, {}, {"action": "hike", "change_bp": None}),
    "size from the previous rate": (BOLDER, 5.08, {"previous_rate": 5.25}, {"change_bp": 25}),
    "negative rate": ("The ECB's deposit rate remains at -0.50%.", -0.55, {}, {"upper_bp": -50}),
}

# The same, of the publishers' own files in the corpus folder's raw/.
FILES = {
    "fomc_statement_20220615_double_encoded.htm": (
        0.77,
        {"action": "hike", "lower_bp": 150, "upper_bp": 175},
    ),
    "fomc_statement_20240918.pdf": (5.33, {"action": "cut", "votes_for": 11, "votes_against": 1}),
}

# The history as JSON, and a part of the message.
REFUSED_HISTORIES = {
    "basis points": ([533] * 48, "basis points"),
    "newest first": ([5.33] * 24 + [0.1] * 24, "oldest first"),
    "fractions": ([0.0533] * 48, "over 2 points"),
    "47 rates": ([5.33] * 47, "47"),
    "dated, with no release date": (
        [f'{{"date": "{day}", "rate": {rate}}}' for day, rate in MONTHLY],
        "release date",
    ),
    **{bad: ([5.33] * 47 + [bad], "") for bad in ("NaN", '"NaN"', "1e999", "true", "null")},
}


def read(nowcast, fields):
    return {field: getattr(nowcast.decision, field) for field in fields}


def saved(data_dir, name):
    if not (data_dir / "raw" / name).exists():
        pytest.skip("the corpus folder has no saved pages")
    return statement_text((data_dir / "raw" / name).read_bytes())


@pytest.mark.parametrize("case", DECISIONS)
def test_a_tricky_text_gives_the_right_decision(nowcaster, case):
    text, rate, options, expected = DECISIONS[case]
    assert read(nowcaster.nowcast(text, [rate] * 48, **options), expected) == expected


@pytest.mark.parametrize("name", FILES)
def test_a_tricky_file_gives_the_right_decision(nowcaster, data_dir, name):
    rate, expected = FILES[name]
    assert read(nowcaster.nowcast(saved(data_dir, name), [rate] * 48), expected) == expected


@pytest.mark.parametrize("case", REFUSED_HISTORIES)
def test_a_wrong_history_gets_a_422(server, case):
    rates, cause = REFUSED_HISTORIES[case]
    body = f'{{"statement": "{HOLD}", "rate_history": [{", ".join(map(str, rates))}]}}'
    response = server.http.post(
        "/nowcast", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == 422
    assert cause in response.json()["error"]["message"]


def test_dissents_may_go_both_ways():
    dissents = [(dissent.name, dissent.preferred) for dissent in read_dissents(clean(SPLIT))]
    assert dissents == [("A. Roe", "lower"), ("B. Poe", "higher")]


def test_the_unfinished_month_is_not_used(nowcaster):
    whole = nowcaster.nowcast(HOLD, MONTHLY, released=RELEASED)
    more = nowcaster.nowcast(HOLD, [*MONTHLY, (date(2024, 9, 1), 4.0)], released=RELEASED)
    assert (more.history_through, more.probabilities) == ("2024-08", whole.probabilities)


def test_a_daily_history_that_stops_short_is_refused(nowcaster):
    daily = [(date(2024, 8, 9) - timedelta(days), 5.33) for days in range(1500)]
    with pytest.raises(InputError, match="2024-08-09"):
        nowcaster.nowcast(HOLD, daily, released=RELEASED)


def test_a_pages_navigation_does_not_date_it(nowcaster, data_dir):
    page = saved(data_dir, "ecb_decision_2019-09-12.html")
    dated = nowcaster.nowcast(page, [-0.45] * 48, released=date(2019, 9, 12))
    assert nowcaster.nowcast(page, [-0.45] * 48).history_through == "2019-08"
    assert "dateline_differs" not in [notice.code for notice in dated.warnings]


def test_a_joint_announcement_is_the_issuers_or_needs_the_bank(nowcaster):
    joint = "The Federal Reserve and the ECB are announcing reductions in policy interest rates."
    with pytest.raises(InputError, match=r"^bank: "):
        nowcaster.nowcast(joint, [2.0] * 48)
    own = " The Federal Open Market Committee has decided to lower the federal funds rate."
    assert nowcaster.nowcast(joint + own, [2.0] * 48).bank == "fomc"


@pytest.mark.parametrize("gap", [".", ""])
def test_a_missing_day_is_never_zero(gap):
    content = f"DATE,DFF\n2024-07-03,5.33\n2024-07-04,{gap}\n2024-07-05,5.32\n"
    assert parse_rates(content.encode()) == [(date(2024, 7, 3), 5.33), (date(2024, 7, 5), 5.32)]


def test_minutes_are_never_dated_by_their_meeting(nowcaster):
    minutes = f"Minutes of the Federal Open Market Committee\nSeptember 18, 2024\n{HOLD}"
    assert nowcaster.nowcast(minutes, [5.33] * 48).history_through is None
    with pytest.raises(InputError, match="release date"):
        nowcaster.nowcast(minutes, MONTHLY)
