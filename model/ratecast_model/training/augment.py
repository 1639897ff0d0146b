"""Invented statements: a decision, real or invented, among sentences that decide nothing.

A few hundred real statements cannot teach a network where the decision is. Moving decisions between
statements, rewording them and adding decoys with the same verbs does. Forward guidance is
taught the same way.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from ratecast_data.decision import mentions_rate_setting, read_decision
from ratecast_data.labels import Example
from ratecast_data.names import KNOWN_ACTIONS, Bank
from ratecast_data.text import sentences
from ratecast_model.training.labelled import GUIDANCE_SHARES, Shares, sentence_key
from ratecast_model.training.material import Material
from ratecast_model.training.phrasing import Stock

_UNDECIDED_SHARE = 0.06
_REAL_DECISION_SHARE = 0.1
_LONG_SHARE = 0.08
_GUIDED_SHARE = 0.5
_REAL_GUIDANCE_SHARE = 0.4
_REAL_HISTORY_SHARE = 0.3
_LEVELS = (-1.0, 12.0, 0.0)  # percent: the lowest, the highest and the likeliest
# The wordings of each kind of guidance, and whether they point up.
_GUIDANCE_STOCKS: dict[str, tuple[Stock, tuple[bool, ...]]] = {
    "cut": ("signals", (False,)),
    "easing_bias": ("biases", (False,)),
    "pledge": ("pledges", (False, True)),
    "tightening_bias": ("biases", (True,)),
    "hike": ("signals", (True,)),
}


@dataclass(frozen=True)
class InventedStatement:
    parts: list[str]
    decision: str  # one of the parts, or empty
    guidance: str  # likewise
    action: int | None  # an index into KNOWN_ACTIONS, or None if the text announces nothing
    guided: Shares | None  # where the guidance points
    host: Example  # the real document that gave its bank, kind, rates and context

    @property
    def text(self) -> str:
        return " ".join(self.parts)


class Inventor:
    def __init__(self, material: Material, labels_from: str = "both") -> None:
        self._phrasing = material.phrasing
        self._hosts: list[tuple[Example, list[str]]] = []
        self._real_decisions: list[list[list[str]]] = [[] for _ in KNOWN_ACTIONS]
        self._guiding = {sentence_key(s.text): s.shares for s in material.guidance}
        self._real_guidance = [
            sentence
            for sentence in material.guidance
            if labels_from in ("both", sentence.bank)
            and read_decision(sentence.text, sentence.bank).action == "unknown"
        ]
        for example in material.examples:
            if example.decision_bp is None:
                continue
            document, parts = example.document, sentences(example.document.text)
            parts = [part for part in parts if sentence_key(part) not in self._guiding]
            self._hosts.append((example, [s for s in parts if not mentions_rate_setting(s)]))
            if labels_from not in ("both", document.bank):
                continue
            action = 1 + example.move
            stated = read_decision(document.text, document.bank, document.released)
            if stated.evidence and stated.action == KNOWN_ACTIONS[action]:
                self._real_decisions[action].append([stated.evidence])
                if document.kind == "statement":
                    self._real_decisions[action].append(list(filter(mentions_rate_setting, parts)))

    def invent(self, random: Random) -> InventedStatement:
        host, context = random.choice(self._hosts)
        bank = host.document.bank
        count = random.randint(5, 20) if random.random() < _LONG_SHARE else random.choice((0, 0, 1))
        start = random.randint(0, max(0, len(context) - count))
        parts = context[start : start + count]

        action = None if random.random() < _UNDECIDED_SHARE else random.randrange(3)
        for _ in range(random.randint(action is None, 3)):
            aside = self._phrasing.sentence("asides", bank, random.random() < 0.5, random)
            parts.insert(random.randint(0, len(parts)), aside)
        decision = "" if action is None else self._decision(action, bank, random)
        if guided := self._guiding.get(sentence_key(decision)):
            guidance = decision
        else:
            guidance, guided = self._guidance(bank, random)
        for part in filter(None, dict.fromkeys((decision, guidance))):
            parts.insert(random.randint(0, len(parts)), part)
        return InventedStatement(parts, decision, guidance, action, guided, host)

    def _guidance(self, bank: Bank, random: Random) -> tuple[str, Shares | None]:
        if random.random() > _GUIDED_SHARE:
            return "", None
        if self._real_guidance and random.random() < _REAL_GUIDANCE_SHARE:
            real = random.choice(self._real_guidance)
            return real.text, real.shares
        kind, (stock, ups) = random.choice(list(_GUIDANCE_STOCKS.items()))
        sentence = self._phrasing.sentence(stock, bank, random.choice(ups), random)
        return sentence, GUIDANCE_SHARES[kind]

    def _decision(self, action: int, bank: Bank, random: Random) -> str:
        real = self._real_decisions[action]
        if real and random.random() < _REAL_DECISION_SHARE:
            return " ".join(random.choice(real))
        if KNOWN_ACTIONS[action] == "hold":
            return self._phrasing.sentence("holds", bank, random.random() < 0.5, random)
        return self._phrasing.sentence("moves", bank, KNOWN_ACTIONS[action] == "hike", random)


def invent_history(real: NDArray[np.float64], random: Random) -> NDArray[np.float64]:
    """Rates moved to another level, and flattened, stretched or turned over.

    What a text says does not depend on them. A network that has met only one era's rates does not
    learn that, and misreads plain statements in the next.
    """
    if random.random() < _REAL_HISTORY_SHARE:
        return real
    stretch = random.choice((-2, 2)) * random.random() ** 2
    moved: NDArray[np.float64] = random.triangular(*_LEVELS) + stretch * (real - real[-1])
    return moved
