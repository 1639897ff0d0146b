"""Each phrase's share of the network's forecast, and each sentence's stance, from one pass.

The week head is linear over an attention pooling, so its logits are an exact sum over positions:

    logits = bias + sum over p of attention[p] * (weight @ features[p])

A position's term is shared equally among its tokens, and a phrase gets its tokens' shares.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from ratecast.answering import Answerer
from ratecast.explain.outline import Earlier, Outline
from ratecast.results import Answer, Phrase, Reasons, Redline, Sentence, Tone
from ratecast_data.names import DIRECTIONS, Direction
from ratecast_data.tokens import TAGS
from ratecast_export.bundle import WEIGHTS, Bundle
from ratecast_export.onnx_engine import OnnxEngine
from ratecast_model.calibration import Doubles, softmax


class Explainer:
    def __init__(self, bundle: Bundle, engine: OnnxEngine, answerer: Answerer) -> None:
        self.engine, self._answerer, self._stride = engine, answerer, bundle.config.stride
        self._stance = _head(bundle, "stance", bundle.calibration.stance_temperature)
        self._week = _head(bundle, "week", bundle.calibration.week_temperature)

    def explain(self, outline: Outline) -> tuple[Answer, Reasons]:
        length = len(outline.encoded.tokens)
        outputs, features, attention = self.engine.inspect(outline.encoded)
        answer = self._answerer.answer(outline.reading, length, outputs)

        # A model that reads only a text's end gives the phrases before it no tokens.
        edges = np.cumsum([0, *outline.phrase_tokens])
        edges = np.maximum(edges + length - edges[-1], TAGS)
        weight, bias = self._week
        positions = np.arange(length) // self._stride
        shares = (attention / np.bincount(positions))[:, None] * (features @ weight)
        running = _running_sum(shares[positions])
        phrases = iter(np.diff(running[edges], axis=0).tolist())

        edges = edges[list(accumulate((len(p.phrases) for p in outline.passages), initial=0))]
        sentences = tuple(
            Sentence(
                " ".join(passage.phrases),
                passage.paragraph,
                stance,
                _named(contribution),
                tuple(Phrase(text, _named(next(phrases))) for text in passage.phrases),
            )
            for passage, stance, contribution in zip(
                outline.passages,
                self._stances(features, edges),
                np.diff(running[edges], axis=0).tolist(),
                strict=True,
            )
        )
        return answer, Reasons(
            sentences=sentences if outline.reading.on_topic else (),
            baseline=_named((bias + running[TAGS]).tolist()),
            dissents=outline.dissents,
            redline=self._redline(outline.earlier, answer.stance) if outline.earlier else None,
            rate_history=tuple(outline.reading.history.tolist()),
        )

    def _stances(
        self, features: NDArray[np.float32], edges: NDArray[np.int64]
    ) -> list[Tone | None]:
        """As in training, a sentence is the mean of the positions that it touches."""
        firsts, ends = edges[:-1] // self._stride, -(-edges[1:] // self._stride)
        weight, bias = self._stance
        running = _running_sum(features @ weight)
        means = (running[ends] - running[firsts]) / np.maximum(ends - firsts, 1)[:, None]
        rows = zip(softmax(means + bias).tolist(), pairwise(edges.tolist()), strict=True)
        return [Tone.of(row) if start < end else None for row, (start, end) in rows]

    def _redline(self, earlier: Earlier, stance: Tone) -> Redline:
        if not earlier.comparable:
            return Redline(earlier.segments, earlier.similarity, None, None)
        weight, bias = self._stance
        (outputs,) = self.engine.run([earlier.encoded])
        before = Tone.of(softmax(outputs.pooled @ weight + bias).tolist())
        return Redline(earlier.segments, earlier.similarity, before, stance.score - before.score)


def _head(bundle: Bundle, name: str, temperature: float) -> tuple[Doubles, Doubles]:
    """Its weight, (width, 3), and bias, calibrated. A softmax ignores the mean that is removed."""
    with safe_open(bundle.folder / WEIGHTS, "np") as file:
        stored = [file.get_tensor(f"heads.{name}.{part}") for part in ("weight", "bias")]
    weight, bias = (part[bundle.class_order(name)].astype(float) / temperature for part in stored)
    return (weight - weight.mean(0)).T, bias - bias.mean()


def _running_sum(rows: Doubles) -> Doubles:
    """Row i is the sum of the rows before it."""
    return np.concatenate([np.zeros_like(rows[:1]), rows.cumsum(0)])


def _named(logits: list[float]) -> dict[Direction, float]:
    return dict(zip(DIRECTIONS[::-1], logits[::-1], strict=True))
