"""Fine-tuning samples, and their grouping into padded batches."""

from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np

from ratecast_data.decision import read_decision
from ratecast_data.labels import Example
from ratecast_data.names import DIRECTIONS
from ratecast_data.tokens import TAGS, Encoded, Tokenizer, compare_figures
from ratecast_model.recipe import FineTuning
from ratecast_model.training.augment import Inventor, invent_history
from ratecast_model.training.labelled import Shares
from ratecast_model.training.material import Material

_EXCERPT_TOKENS = 256
_TOKEN_CHARACTERS = 8  # at most, on average: no more text than that is tokenized
_SENTENCES_PER_PASSAGE = 3
_STANCE_NOISE = 0.06  # a tone survives more noise than a decision, and is sooner learnt by heart
_UNDECIDED = (0.25, 0.5, 0.25)  # the target for a text that says nothing: most meetings hold

Span = tuple[int, int]  # a first token, and the one after the last


@dataclass(frozen=True)
class Sample:
    encoded: Encoded
    bank: str
    week: Shares = (0.0, 0.0, 0.0)  # target probabilities; zeros where there is no label
    next_meeting: Shares = (0.0, 0.0, 0.0)
    stances: tuple[tuple[Span, Shares], ...] = ()
    decision: Span | None = None
    guidance: Span | None = None


class Sampler:
    def __init__(self, material: Material, tokenizer: Tokenizer, settings: FineTuning) -> None:
        self._tokenizer, self._settings = tokenizer, settings
        self._inventor = Inventor(material, settings.labels_from)
        self._examples = material.examples
        self._announcements = [e for e in material.examples if e.decision_bp is not None]
        self._announced: dict[str, Sample] = {}
        self._stances = [
            (tokenizer.tokenize(sentence.text), sentence.shares)
            for sentence in material.stances
            if settings.labels_from in ("both", sentence.bank)
        ]
        # Most sentences are neutral, so the others are drawn more often, or their recall is poor.
        shares = np.array([shares for _, shares in self._stances]).reshape(-1, 3)
        self._stance_odds = (shares @ (1 + shares.sum(0)) ** -0.5).cumsum().tolist()

    def draw(self, random: Random) -> list[Sample]:
        """One batch of documents, with passages for the stance task."""
        size, invented = self._settings.batch_size, self._settings.invented_share
        samples = [
            self._invented(random) if random.random() < invented else self._real(random)
            for _ in range(size)
        ]
        if (source := self._settings.labels_from) != "both":
            samples = [s if s.bank == source else Sample(s.encoded, s.bank) for s in samples]
        if self._settings.stance_weight:
            samples += [self._passage(random) for _ in range(self._settings.stance_passages)]
        return samples

    def _invented(self, random: Random) -> Sample:
        statement = self._inventor.invent(random)
        tokens: list[int] = []
        spans = {}
        for part, own in zip(
            statement.parts, self._tokenize_in_a_row(statement.parts), strict=True
        ):
            start = TAGS + len(tokens)
            tokens += self._noisy(own, self._settings.token_noise, random)
            spans[part] = start, TAGS + len(tokens)
        return Sample(
            self._encode(tokens, statement.host, random),
            statement.host.document.bank,
            week=_UNDECIDED if statement.action is None else _one_hot(statement.action),
            next_meeting=statement.guided or _UNDECIDED,
            decision=spans.get(statement.decision),
            guidance=spans.get(statement.guidance),
        )

    def _tokenize_in_a_row(self, parts: list[str]) -> list[list[int]]:
        # A figure is compared with one in the sentence before, so the parts are marked together.
        marked = compare_figures("\n".join(parts).lower())
        return [self._tokenizer.tokenize_marked(part) for part in marked.split("\n")]

    def _real(self, random: Random) -> Sample:
        example = random.choice(self._announcements if random.random() < 0.6 else self._examples)
        if example.decision_bp is not None:
            key = example.document.id
            if key not in self._announced:
                self._announced[key] = self._announcement(example)
            return self._announced[key]
        text, limit = example.document.text, min(self._settings.max_tokens - TAGS, _EXCERPT_TOKENS)
        excerpt = text[random.randrange(len(text) // 2 + 1) :][: _TOKEN_CHARACTERS * limit]
        return Sample(
            self._encode(self._tokenizer.tokenize(excerpt)[:limit], example),
            example.document.bank,
            week=tuple(float(example.week == direction) for direction in DIRECTIONS),
        )

    def _announcement(self, example: Example) -> Sample:
        """Labelled with its decision. Given the week's noise, the network would learn that by
        heart, from the roll call or anything else that dates the text."""
        document, limit = example.document, self._settings.max_tokens - TAGS
        text, tokenize = document.text[: _TOKEN_CHARACTERS * limit], self._tokenizer.tokenize
        evidence = read_decision(text, document.bank, document.released).evidence
        span = None
        if evidence and (at := text.find(evidence)) >= 0:
            start, end = (len(tokenize(text[:stop])) for stop in (at, at + len(evidence)))
            span = (TAGS + start, TAGS + end) if end <= limit else None
        encoded = self._encode(tokenize(text)[:limit], example)
        return Sample(encoded, document.bank, week=_one_hot(1 + example.move), decision=span)

    def _passage(self, random: Random) -> Sample:
        """Unrelated sentences in a row, so that a stance does not depend on its neighbours."""
        tokens: list[int] = []
        spans = []
        drawn = random.choices(
            self._stances, cum_weights=self._stance_odds, k=_SENTENCES_PER_PASSAGE
        )
        for sentence, stance in drawn:
            start = TAGS + len(tokens)
            tokens += self._noisy(sentence, _STANCE_NOISE, random)
            spans.append(((start, TAGS + len(tokens)), stance))
        host = random.choice(self._examples)
        return Sample(self._encode(tokens, host, random), host.document.bank, stances=tuple(spans))

    def _noisy(self, tokens: list[int], share: float, random: Random) -> list[int]:
        """Drop some tokens and slip in others, as unfamiliar wording would."""
        noise, noisy = share / 2, []
        for token in tokens:
            chance = random.random()
            if chance >= noise:
                noisy.append(token)
            if chance > 1 - noise:
                noisy.append(random.choice(random.choice(self._stances)[0]))
        return noisy or tokens

    def _encode(self, tokens: list[int], example: Example, vary: Random | None = None) -> Encoded:
        document = example.document
        history = invent_history(example.history, vary) if vary else example.history
        return self._tokenizer.assemble(tokens, document.bank, document.kind, history)


def by_length(samples: list[Sample]) -> list[list[Sample]]:
    """The few longest apart from the rest, to spare padding. The groups' sizes never vary."""
    ordered = sorted(samples, key=lambda sample: -len(sample.encoded.tokens))
    cuts = (0, -(-len(ordered) // 20), -(-len(ordered) // 5), len(ordered))
    return [ordered[start:stop] for start, stop in pairwise(cuts) if start < stop]


def _one_hot(index: int) -> Shares:
    return tuple(float(index == place) for place in range(3))
