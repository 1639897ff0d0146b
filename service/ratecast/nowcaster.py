"""A nowcast in process. The command line and the server run these same steps."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from datetime import date
from operator import attrgetter
from os import PathLike, urandom
from pathlib import Path
from time import perf_counter
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ratecast import __version__
from ratecast.answering import Answerer
from ratecast.errors import ModelMismatchError
from ratecast.explain.explainer import Explainer
from ratecast.explain.outline import ExplainQuery, Outline
from ratecast.query import Options, Prepared, Query, RateHistory
from ratecast.results import Answer, Explanation, Latency, ModelCard, ModelInfo, Nowcast, Reasons
from ratecast_data.names import Bank, Kind
from ratecast_export.bundle import load_bundle
from ratecast_export.engine import open_engine
from ratecast_export.onnx_engine import OnnxEngine

SHIPPED_BUNDLE = Path(__file__).with_name("bundle")

_answer_fields = attrgetter(*(field.name for field in fields(Answer)))
_reasons_fields = attrgetter(*(field.name for field in fields(Reasons)))


class Nowcaster:
    """A loaded model: the shipped one, or the bundle in the folder `model`. Thread-safe."""

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        engine: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.bundle = load_bundle(SHIPPED_BUNDLE if model is None else Path(model))
        self.engine = open_engine(self.bundle, engine, threads)
        self.info = ModelInfo(self.bundle.id, self.engine.name, self.bundle.trained_through)
        self._answerer = Answerer(self.bundle)
        # Only the ONNX graph gives each position's features.
        onnx = self.engine if isinstance(self.engine, OnnxEngine) else None
        self._explainer = Explainer(
            self.bundle, onnx or OnnxEngine(self.bundle, threads), self._answerer
        )

    def nowcast(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        bank: Bank | None = None,
        kind: Kind | None = None,
        released: date | None = None,
        previous_rate: float | None = None,
        two_year_yield: float | None = None,
        model_id: str | None = None,
    ) -> Nowcast:
        """Read a text or an HTML page, given 48 monthly rates or (date, rate) pairs, in percent.

        Raises InputError, which names the field at fault.
        """
        started = perf_counter()
        self.require(model_id)
        query = Query(statement, rate_history, bank, kind, released, previous_rate, two_year_yield)
        prepared = query.prepare(self.bundle.tokenizer)
        input_hash = query.digest()
        read = perf_counter()
        (answer,) = self.infer([prepared])
        done = perf_counter()
        latency = latency_ms(done - started, preprocess=read - started, inference=done - read)
        return self.result(answer, False, new_request_id(), input_hash, latency)

    def explain(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        previous_statement: str | None = None,
        **options: Unpack[Options],
    ) -> Explanation:
        """The nowcast, with each sentence's stance and contribution, the dissents and a redline."""
        started = perf_counter()
        query = self._query(statement, rate_history, **options)
        outline = ExplainQuery(query, previous_statement).prepare(self.bundle.tokenizer)
        read = perf_counter()
        ((answer, reasons),) = self.dissect([outline])
        done = perf_counter()
        latency = latency_ms(done - started, preprocess=read - started, inference=done - read)
        return self.explanation(answer, reasons, new_request_id(), query.digest(), latency)

    def embed(
        self, statement: str, rate_history: RateHistory, **options: Unpack[Options]
    ) -> NDArray[np.float32]:
        """The document as one vector: the mean of the network's last features."""
        prepared = self._query(statement, rate_history, **options).prepare(self.bundle.tokenizer)
        return self.engine.run([prepared.encoded])[0].pooled

    def card(self) -> ModelCard:
        bundle = self.bundle
        return ModelCard(
            **asdict(self.info),
            version=__version__,
            config=asdict(bundle.config),
            labels=asdict(bundle.labels),
            card=bundle.card,
        )

    # The steps of a nowcast, which the server schedules separately.

    def require(self, model_id: str | None) -> None:
        if model_id is not None and model_id != self.info.id:
            raise ModelMismatchError(f"model_id: the model being served is {self.info.id}")

    def infer(self, batch: Sequence[Prepared]) -> list[Answer]:
        outputs = self.engine.run([item.encoded for item in batch])
        return [
            self._answerer.answer(item.reading, len(item.encoded.tokens), output)
            for item, output in zip(batch, outputs, strict=True)
        ]

    def dissect(self, batch: Sequence[Outline]) -> list[tuple[Answer, Reasons]]:
        return [self._explainer.explain(outline) for outline in batch]

    def result(
        self, answer: Answer, cached: bool, request_id: str, input_hash: str, latency: Latency
    ) -> Nowcast:
        call: tuple[Any, ...] = (cached, request_id, input_hash, self.info, latency)
        return Nowcast(*_answer_fields(answer), *call)

    def explanation(
        self, answer: Answer, reasons: Reasons, request_id: str, input_hash: str, latency: Latency
    ) -> Explanation:
        nowcast = self.result(answer, False, request_id, input_hash, latency)
        model = replace(self.info, engine=self._explainer.engine.name)
        parts: tuple[Any, ...] = (*_reasons_fields(reasons), replace(nowcast, model=model))
        return Explanation(*parts)

    def _query(self, *required: Any, model_id: str | None = None, **options: Any) -> Query:
        self.require(model_id)
        return Query(*required, **options)


def new_request_id() -> str:
    return urandom(12).hex()


def latency_ms(
    total: float, preprocess: float = 0.0, queue: float = 0.0, inference: float = 0.0
) -> Latency:
    """From seconds, to the microsecond."""
    return Latency(*[round(1e6 * stage) / 1e3 for stage in (total, preprocess, queue, inference)])
