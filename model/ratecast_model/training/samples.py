"""Fine-tuning samples, and their grouping into padded batches."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from ratecast_data.labels import Example
from ratecast_data.names import ANNOUNCING_KINDS, DIRECTIONS
from ratecast_data.tokens import TAGS, Encoded, Tokenizer
from ratecast_model.recipe import FineTuning
from ratecast_model.training.augment import Inventor
from ratecast_model.training.material import Material

_EXCERPT_TOKENS = 256
_DOCUMENTS_PER_PASSAGE = 4
_SENTENCES_PER_PASSAGE = 3
_STANCE_NOISE = 0.15  # a tone survives more noise than a decision, and is sooner learnt by heart
_UNDECIDED = (0.25, 0.5, 0.25)  # the target for a text that announces nothing: most meetings hold


@dataclass(frozen=True)
class Sample:
    encoded: Encoded
    bank: str
    week: tuple[float, ...] = (0.0, 0.0, 0.0)  # target probabilities times the sample's weight
    next_meeting: tuple[float, ...] = (0.0, 0.0, 0.0)
    stances: tuple[tuple[int, int, int], ...] = ()  # first token, end and class of each sentence
    decision: tuple[int, int] | None = None  # the first token and end of the announcement


class Sampler:
    def __init__(self, material: Material, tokenizer: Tokenizer, settings: FineTuning) -> None:
        self._tokenizer, self._settings = tokenizer, settings
        self._inventor = Inventor(material, settings.labels_from)
        self._examples = material.examples
        self._announcements = [e for e in material.examples if e.decision_bp is not None]
        self._stances = [
            (tokenizer.tokenize(sentence.text), sentence.stance)
            for sentence in material.stances
            if settings.labels_from in ("both", sentence.bank)
        ]
        counts = Counter(e.week for e in self._announcements if e.week)
        self._class_weights = {
            week: (counts.total() / (3 * count)) ** 0.5 for week, count in counts.items()
        }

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
            samples += [self._passage(random) for _ in range(-(-size // _DOCUMENTS_PER_PASSAGE))]
        return samples

    def _invented(self, random: Random) -> Sample:
        statement = self._inventor.invent(random)
        tokenize = self._tokenizer.tokenize
        # Tokenized whole, since a figure is compared with one in the sentence before.
        whole, start = tokenize(statement.text), len(tokenize(statement.before))
        end = len(tokenize(f"{statement.before} {statement.decision}"))
        before, decision, after = (
            self._noisy(part, self._settings.token_noise, random)
            for part in (whole[:start], whole[start:end], whole[end:])
        )
        encoded = self._encode(before + decision + after, statement.host)
        bank = statement.host.document.bank
        if statement.action is None:
            return Sample(encoded, bank, _UNDECIDED)
        stop = len(encoded.tokens) - len(after)
        return Sample(
            encoded, bank, _one_hot(statement.action), decision=(stop - len(decision), stop)
        )

    def _real(self, random: Random) -> Sample:
        example = random.choice(self._announcements if random.random() < 0.6 else self._examples)
        text, limit = example.document.text, self._settings.max_tokens - TAGS
        if example.document.kind not in ANNOUNCING_KINDS:
            text, limit = text[random.randrange(len(text) // 2 + 1) :], min(limit, _EXCERPT_TOKENS)
        tokens = self._tokenizer.tokenize(text[: 8 * limit])[:limit]
        weight = self._class_weights.get(example.week, 1.0) if example.week else 0.0
        return Sample(
            self._encode(tokens, example),
            example.document.bank,
            week=tuple(weight * (example.week == direction) for direction in DIRECTIONS),
            next_meeting=tuple(float(example.next_meeting == d) for d in DIRECTIONS),
        )

    def _passage(self, random: Random) -> Sample:
        """Unrelated sentences in a row, so that a stance does not depend on its neighbours."""
        tokens: list[int] = []
        spans = []
        for sentence, stance in random.choices(self._stances, k=_SENTENCES_PER_PASSAGE):
            start = TAGS + len(tokens)
            tokens += self._noisy(sentence, _STANCE_NOISE, random)
            spans.append((start, TAGS + len(tokens), stance))
        host = random.choice(self._examples)
        return Sample(self._encode(tokens, host), host.document.bank, stances=tuple(spans))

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

    def _encode(self, tokens: list[int], example: Example) -> Encoded:
        document = example.document
        return self._tokenizer.assemble(tokens, document.bank, document.kind, example.history)


def by_length(samples: list[Sample]) -> list[list[Sample]]:
    """The few longest apart from the rest, to spare padding. The groups' sizes never vary."""
    ordered = sorted(samples, key=lambda sample: -len(sample.encoded.tokens))
    cuts = (0, -(-len(ordered) // 20), -(-len(ordered) // 5), len(ordered))
    return [ordered[start:stop] for start, stop in pairwise(cuts) if start < stop]


def _one_hot(index: int) -> tuple[float, ...]:
    return tuple(float(index == place) for place in range(3))
