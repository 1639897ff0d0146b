"""Calibrated rate nowcasts from central-bank text.

Names load on first use, so that the command line starts quickly and a client loads no engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ratecast.client import AsyncClient, Client
    from ratecast.errors import (
        DeadlineError,
        ModelMismatchError,
        OverloadedError,
        ServiceError,
        TooLargeError,
        UnauthorizedError,
        UnavailableError,
    )
    from ratecast.nowcaster import Nowcaster
    from ratecast.results import (
        Comparison,
        Explanation,
        Forecast,
        Latency,
        ModelCard,
        ModelInfo,
        Nowcast,
        Tone,
    )
    from ratecast_data.decision import Decision
    from ratecast_data.errors import BundleError, EngineError, InputError, RatecastError
    from ratecast_data.inputs import Notice

__version__ = "0.1.0"

_HOMES = {
    "AsyncClient": "ratecast.client",
    "BundleError": "ratecast_data.errors",
    "Client": "ratecast.client",
    "Comparison": "ratecast.results",
    "DeadlineError": "ratecast.errors",
    "Decision": "ratecast_data.decision",
    "EngineError": "ratecast_data.errors",
    "Explanation": "ratecast.results",
    "Forecast": "ratecast.results",
    "InputError": "ratecast_data.errors",
    "Latency": "ratecast.results",
    "ModelCard": "ratecast.results",
    "ModelInfo": "ratecast.results",
    "ModelMismatchError": "ratecast.errors",
    "Notice": "ratecast_data.inputs",
    "Nowcast": "ratecast.results",
    "Nowcaster": "ratecast.nowcaster",
    "OverloadedError": "ratecast.errors",
    "RatecastError": "ratecast_data.errors",
    "ServiceError": "ratecast.errors",
    "Tone": "ratecast.results",
    "TooLargeError": "ratecast.errors",
    "UnauthorizedError": "ratecast.errors",
    "UnavailableError": "ratecast.errors",
}

__all__ = [
    "AsyncClient",
    "BundleError",
    "Client",
    "Comparison",
    "DeadlineError",
    "Decision",
    "EngineError",
    "Explanation",
    "Forecast",
    "InputError",
    "Latency",
    "ModelCard",
    "ModelInfo",
    "ModelMismatchError",
    "Notice",
    "Nowcast",
    "Nowcaster",
    "OverloadedError",
    "RatecastError",
    "ServiceError",
    "Tone",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
