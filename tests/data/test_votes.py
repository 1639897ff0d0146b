import re
import textwrap

import pytest

from ratecast_data.decision import read_decision
from ratecast_data.roll_call import read_vote
from ratecast_data.text import clean
from ratecast_data.votes import read_dissents

CUT = "The Committee decided to lower the target range by 1/2 point to 3 to 3-1/4 percent."
ROLL = (
    "Voting for the monetary policy action were Ann B. Roe, Chair; C. Dee Poe, Vice Chair; "
    "E. F. Doe, Jr.; Gé van Loe, H. O'Moe; and I. Noe-Zoe."
)


def votes(text):
    decision = read_decision(clean(text), "fomc")
    return decision.votes_for, decision.votes_against


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", (None, None)),
        (ROLL, (6, 0)),
        (f"{ROLL} Voting against the action: none.", (6, 0)),
        (f"{ROLL} Absent and not voting was J. Toe.", (6, 0)),
        (f"{ROLL} Mr. Doe voted as the alternate for J. Toe.", (6, 0)),
        (f"{ROLL} Voting against was J. Toe. Absent and not voting was K. Woe.", (6, 1)),
        (f"{ROLL} Voting against were J. Toe and K. Woe, Jr. Mr. Toe wanted more.", (6, 2)),
        (
            f"{ROLL} Voting against were J. Toe, who was wary; and K. Woe and L. Yoe, who left.",
            (6, 3),
        ),
        (f"{ROLL} J. Toe dissented. K. Woe voted against it too.", (6, 2)),
        (f"{ROLL} There was some dissent.", (6, None)),
        ("Voting for the action were A. Roe; B. Poe; C.", (None, None)),
        ("Voting against was J. Toe.", (None, 1)),
        ("Two members dissented.", (None, 2)),
        ("The vote was unanimous.", (None, 0)),
        ("The vote was 10-2.", (10, 2)),
        ("It did so by a vote of nine to three.", (9, 3)),
        ("It acted in an 11-to-1 vote. Voting against was J. Toe.", (11, 1)),
        ("The Board of Governors voted 7-0 to lower the discount rate.", (None, None)),
        ("The Board of Governors voted unanimously.", (None, None)),
        ("In March the Committee voted 9-3 to wait.", (None, None)),
    ],
)
def test_votes_are_counted_from_a_roll_or_a_tally(text, expected):
    assert votes(f"{CUT} {text}") == expected


@pytest.mark.parametrize("width", range(30, 100, 3))
def test_a_wrapped_roll_loses_no_name(width):
    text = f"{CUT} {ROLL} Voting against were J. K. Toe, who was wary, and L. M. Woe, who was not."
    assert votes(textwrap.fill(text, width)) == (6, 2)


@pytest.mark.parametrize(
    ("reason", "preferred"),
    [
        (", who preferred no change in the target range.", "higher"),
        (", who preferred to lower the target range by 1/4 percentage point.", "higher"),
        (", who preferred to lower the target range by 75 basis points.", "lower"),
        (", who preferred at this meeting to lower it to 2-3/4 to 3 percent.", "lower"),
        (", who preferred less aggressive action.", "higher"),
        (", who favored a larger cut.", "lower"),
        (", who would have raised the federal funds rate.", "higher"),
        (". Governor Toe preferred to keep the target range unchanged.", "higher"),
        (". She wanted a bigger reduction.", "lower"),
        (", who supported a cut but preferred to keep buying securities.", "other"),
        (", who preferred to reduce the pace of purchases.", "other"),
        (", who did not support an increase in purchases.", "other"),
        (".", "other"),
    ],
)
def test_a_preference_is_set_against_the_decision(reason, preferred):
    (dissent,) = read_dissents(f"{CUT} {ROLL} Voting against was J. Toe{reason}")
    assert (dissent.name, dissent.preferred) == ("J. Toe", preferred)


def test_real_votes_agree_with_the_minutes(real_examples):
    """The minutes print each roll again, in another form that a plain split can count."""
    roll = re.compile(
        r"Vot(?:es|ing) for this action:(.+)(?:\nVot(?:es?|ing) against this action:(.+))?"
    )

    def surnames(names):
        names = re.sub(r"(?<!and) (?=Ms\.)", ",", names)  # one roll lacks a comma
        names = re.sub(
            r",? (?:[JS]r\.|(?:Vice )?Chair)|None|(?<=\w{3})(?<!Mses)(?<!Messrs)\. .*", "", names
        )
        return {
            name.split()[-1]
            for name in re.split(r",| and |;", names.rstrip("."))
            if name.strip(" .")
        }

    documents = [example.document for example in real_examples if example.document.bank == "fomc"]
    minutes = [document for document in documents if document.kind == "minutes"]
    printed = [d for d in documents if d.kind == "statement" and "Voting" in d.text]
    printed = [statement for statement in printed if statement.released < minutes[-1].released]
    unmatched = []
    for statement in printed:
        in_favour, against, _ = read_vote(statement.text)
        assert None not in (in_favour, against), statement.id
        dissenters = surnames(", ".join(dissent.name for dissent in read_dissents(statement.text)))
        recorded = [
            (len(surnames(ayes)), surnames(noes))
            for later in minutes
            if 0 < (later.released - statement.released).days < 70
            for ayes, noes in roll.findall(later.text)
        ]
        if (in_favour, dissenters) not in recorded or against != len(dissenters):
            unmatched.append(statement.id)
    assert printed
    assert unmatched == []
