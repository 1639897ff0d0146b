"""Start a GPU engine, and make it prove itself before it answers anyone."""

import logging
import timeit
from collections.abc import Callable

from ratecast_data.errors import EngineError
from ratecast_data.names import MAX_TOKENS
from ratecast_data.tokens import Encoded
from ratecast_export.agreement import random_document, require_agreement
from ratecast_export.bundle import Bundle
from ratecast_export.engine import Engine
from ratecast_model.config import HyenaConfig

TOLERANCE = 0.02
_STATEMENT_TOKENS = 512

logger = logging.getLogger(__name__)


def _triton(bundle: Bundle) -> Engine:
    from ratecast_export.torch_engine import load_network
    from ratecast_export.triton_engine import TritonEngine, card, tuned_tiles

    device = card()
    return TritonEngine(load_network(bundle), device, tuned_tiles(device))


def _onnx_cuda(bundle: Bundle) -> Engine:
    from ratecast_export.cuda_engine import CudaEngine

    return CudaEngine(bundle)


BUILDERS: dict[str, Callable[[Bundle], Engine]] = {"triton": _triton, "onnx-cuda": _onnx_cuda}


def start(name: str, bundle: Bundle, reference: Engine) -> Engine:
    """A warm engine that agrees with `reference`, or an error that says why there is none."""
    try:
        engine = BUILDERS[name](bundle)
        engine.warm()
        require_agreement(engine, reference, check_documents(bundle.config), TOLERANCE)
    except ModuleNotFoundError as error:
        raise EngineError(f"{name} cannot start without {error.name}: run `make gpu`") from error
    except Exception as error:  # drivers, compilers and runtimes each raise their own kinds
        raise EngineError(f"{name} cannot start: {error}") from error
    return engine


def fastest(bundle: Bundle, cpu_engine: Engine) -> Engine:
    """The first GPU engine that starts and beats the CPU: a small network may not repay a card."""
    statement = [random_document(bundle.config, min(_STATEMENT_TOKENS, _longest(bundle.config)))]
    for name in BUILDERS:
        try:
            engine = start(name, bundle, cpu_engine)
        except EngineError as error:
            logger.warning("Falling back: %s", error)
            continue
        ours, cpus = (_milliseconds(each, statement) for each in (engine, cpu_engine))
        if ours < cpus:
            return engine
        logger.warning("Falling back: %s takes %.2f ms, and the CPU %.2f ms", name, ours, cpus)
    return cpu_engine


def check_documents(config: HyenaConfig) -> list[Encoded]:
    """One for each of the kernel's block sizes, and one that every branch cuts into blocks."""
    lengths = (61, 455, 1001, 2000, 2048 * config.stride + 5)
    return [random_document(config, n) for n in sorted({min(n, _longest(config)) for n in lengths})]


def _milliseconds(engine: Engine, batch: list[Encoded]) -> float:
    return 1000 * min(timeit.repeat(lambda: engine.run(batch), number=1, repeat=5))


def _longest(config: HyenaConfig) -> int:
    return config.keep_last or MAX_TOKENS
