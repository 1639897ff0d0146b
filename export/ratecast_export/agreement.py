"""Whether an engine agrees with a reference."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from ratecast_data.errors import EngineError
from ratecast_data.names import HISTORY_MONTHS
from ratecast_data.tokens import SPECIAL_TOKENS, Encoded, rate_features
from ratecast_export.engine import Engine, Outputs
from ratecast_model.config import HyenaConfig


def random_document(config: HyenaConfig, length: int, seed: int = 0) -> Encoded:
    random = np.random.default_rng([seed, length])
    history = 3 + random.normal(0, 0.2, HISTORY_MONTHS).cumsum()
    tokens = random.integers(len(SPECIAL_TOKENS), config.vocab_size, length)
    return Encoded(tokens, rate_features(history))


def relative_error(got: Outputs, expected: Outputs) -> float:
    """The worse of the logits' and the pooled features' relative errors. NaN stays NaN."""
    heads = [field.name for field in fields(Outputs) if field.name != "pooled"]
    errors = []
    for names in (heads, ["pooled"]):
        ours, theirs = (np.concatenate([getattr(o, n) for n in names]) for o in (got, expected))
        errors.append(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    return float(np.max(errors))


def require_agreement(
    engine: Engine, reference: Engine, documents: Sequence[Encoded], tolerance: float
) -> None:
    for document in documents:
        error = relative_error(engine.run([document])[0], reference.run([document])[0])
        if not error <= tolerance:
            raise EngineError(
                f"{engine.name} differs from {reference.name} at {len(document.tokens):,} tokens:"
                f" relative error {error:.2g}, over the {tolerance:.2g} allowed"
            )
