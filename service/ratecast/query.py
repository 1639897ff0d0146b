"""Everything that a caller gives which affects the answer."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ratecast_data.inputs import Reading, as_series, read_inputs
from ratecast_data.names import Bank, Kind
from ratecast_data.rates import Series
from ratecast_data.tokens import Encoded, Tokenizer

RateHistory = Sequence[float] | Sequence[tuple[date, float]] | NDArray[Any]


class Options(TypedDict, total=False):
    """The optional fields of a request, as `Nowcaster.nowcast` takes them."""

    bank: Bank | None
    kind: Kind | None
    released: date | None
    previous_rate: float | None
    two_year_yield: float | None
    model_id: str | None


@dataclass(slots=True)
class Prepared:
    reading: Reading
    encoded: Encoded

    @property
    def longest(self) -> int:
        """The tokens of the longest pass that it needs."""
        return len(self.encoded.tokens)


@dataclass(slots=True)
class Query:
    statement: str
    rate_history: RateHistory | Series
    bank: Bank | None = None
    kind: Kind | None = None
    released: date | None = None
    previous_rate: float | None = None
    two_year_yield: float | None = None

    def __post_init__(self) -> None:
        # As arrays, thousands of dated points cost little to hash, to read or to pickle.
        self.rate_history = as_series(self.rate_history) or self.rate_history

    @property
    def characters(self) -> int:
        return len(self.statement)

    def prepare(self, tokenizer: Tokenizer) -> Prepared:
        reading = read_inputs(
            self.statement,
            self.rate_history,
            bank=self.bank,
            kind=self.kind,
            released=self.released,
            previous_rate=self.previous_rate,
            two_year_yield=self.two_year_yield,
        )
        encoded = tokenizer.encode(reading.text, reading.bank, reading.kind, reading.history)
        return Prepared(reading, encoded)

    def digest(self) -> str:
        """The `input_hash`: the same in process and over HTTP, however the JSON was laid out."""
        history = self.rate_history
        if isinstance(history, Series):
            history = np.stack([history.days.view(np.int64), history.values])
        rates = np.array(history, "<f8")
        released = self.released and self.released.toordinal()
        given = [None if x is None else float(x) for x in (self.previous_rate, self.two_year_yield)]
        fields = f"{self.bank} {self.kind} {released} {given} {rates.shape}\n".encode()
        text = self.statement.encode(errors="surrogatepass")
        return hashlib.sha256(fields + rates.tobytes() + text).hexdigest()
