"""The networks of the `models` suite. Each builder imports its own libraries, so that a process's
memory is that network's alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecast_data.names import MAX_TOKENS
from ratecast_export.agreement import random_document
from ratecast_export.bundle import Bundle, load_bundle
from ratecast_export.onnx_engine import OnnxEngine
from ratecast_export.timing import hyena_flops

MODERNBERT_BASE = "answerdotai/ModernBERT-base"

Pass = Callable[[], NDArray[np.float32]]


@dataclass(frozen=True)
class Contender:
    weights: str
    parameters: int
    max_tokens: int
    flops: Callable[[int], int]  # the least that a pass needs, whatever the set-up spends
    prepare: Callable[[int], Pass]  # a pass over that many random tokens


def hyena(folder: Path, threads: int | None) -> Contender:
    bundle = load_bundle(folder)
    engine = OnnxEngine(bundle, threads)

    def prepare(tokens: int) -> Pass:
        batch = [random_document(bundle.config, tokens)]
        return lambda: engine.run(batch)[0].week

    flops = partial(hyena_flops, bundle.config)
    return Contender(
        bundle.card.get("weights", bundle.id), bundle.card["parameters"], MAX_TOKENS, flops, prepare
    )


def longformer(source: str | None, tuned: bool) -> Contender:
    import torch

    from ratecast_model.longformer import Longformer
    from ratecast_model.rivals import LeanLongformer

    torch.manual_seed(0)  # both set-ups get the same classifier, where it is new
    stock = Longformer.load(source)
    lean = LeanLongformer(stock.network)
    prepare = partial(_torch_pass, _tuned(lean) if tuned else stock.logits, stock.network)
    return Contender(stock.weights, stock.parameters, stock.max_tokens, lean.flops, prepare)


def modernbert(tuned: bool) -> Contender:
    import torch
    from transformers import AutoModel

    from ratecast_model.rivals import LeanModernBert, random_modernbert

    torch.manual_seed(0)
    try:
        network, weights = AutoModel.from_pretrained(MODERNBERT_BASE), MODERNBERT_BASE
    except OSError:
        network, weights = random_modernbert(), "random"
    lean = LeanModernBert(network)
    forward = _tuned(lean) if tuned else lambda tokens: network(tokens).last_hidden_state
    prepare = partial(_torch_pass, lambda tokens: forward(tokens)[:, 0], network)
    longest = network.config.max_position_embeddings
    return Contender(weights, network.num_parameters(), longest, lean.flops, prepare)


def write_untrained(recipe_name: str, like: Bundle, out: Path) -> None:
    """A bundle of a recipe's network with random weights. The rest is borrowed from `like`."""
    from ratecast_export.export import export
    from ratecast_model.checkpoint import Checkpoint
    from ratecast_model.hyena import Hyena
    from ratecast_model.recipe import load_recipe

    recipe = load_recipe(recipe_name)
    network = Hyena(recipe.model).eval()
    card = {"weights": "random", "parameters": sum(p.numel() for p in network.parameters())}
    export(Checkpoint(recipe, like.tokenizer, network, like.calibration.to_json(), card), out)


def _tuned(lean: Any) -> Any:
    from ratecast_loadtest.tuning import keep_freed_memory, use_onednn

    use_onednn(lean.network)
    keep_freed_memory()
    for layer in lean.layers:
        layer.compile(dynamic=True)
    return lean


def _torch_pass(forward: Callable[[Any], Any], network: Any, tokens: int) -> Pass:
    import torch

    ordinary = (5, min(network.config.vocab_size, 50_000))  # special tokens lie at either end
    ids = torch.from_numpy(np.random.default_rng(tokens).integers(*ordinary, (1, tokens)))
    return torch.inference_mode()(lambda: forward(ids)[0].numpy().copy())
