"""A model's answers to invented statements that were written apart from its training wordings."""

import json
from collections import Counter
from pathlib import Path

from ratecast import Nowcaster
from ratecast_data.names import DIRECTIONS, HISTORY_MONTHS, KNOWN_ACTIONS

STATEMENTS = Path(__file__).with_name("new_wording.jsonl")
CONFIDENT = 0.85


def score_new_wording(nowcaster: Nowcaster, statements: Path = STATEMENTS) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in map(json.loads, statements.read_text("utf-8").splitlines()):
        history = [row["rate_before"]] * HISTORY_MONTHS
        result = nowcaster.nowcast(row["statement"], history, bank=row["bank"])
        expected = DIRECTIONS[KNOWN_ACTIONS.index(row["action"])]
        read = result.decision.action if result.decision else "unknown"
        network = result.network_probabilities
        wrong = result.label != expected
        outcomes = {
            "statements": True,
            "served right": not wrong,
            f"served wrong at {CONFIDENT} or more": (
                wrong and result.probabilities[result.label] >= CONFIDENT
            ),
            "network right": network[expected] == max(network.values()),
            "reader right": read == row["action"],
            "reader wrong": read not in (row["action"], "unknown"),
        }
        counts.update({name: int(happened) for name, happened in outcomes.items()})
    return counts
