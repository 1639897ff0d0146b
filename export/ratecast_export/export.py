"""A finished training run, merged into W_final and written as a bundle."""

import json
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import safetensors.numpy
import torch

from ratecast_export import bundle
from ratecast_export.agreement import random_document, require_agreement
from ratecast_export.onnx_engine import OnnxEngine
from ratecast_export.onnx_graph import build_graph
from ratecast_export.torch_engine import TorchEngine
from ratecast_model.checkpoint import Checkpoint
from ratecast_model.config import HEADS
from ratecast_model.hyena import ImplicitFilter
from ratecast_model.lora import merged_weights

_TOLERANCE = 1e-3
_NON_COMMERCIAL = "NON-COMMERCIAL USE ONLY: trained on CC BY-NC 4.0 and CC BY-NC-SA 4.0 labels."


def export(checkpoint: Checkpoint, out: Path) -> bundle.Bundle:
    """Nothing reaches `out` unless the engine agrees with the unmerged torch network."""
    config = checkpoint.recipe.model
    # Odd lengths, and both sides of the point where the convolution is cut into blocks.
    reach = config.filter_length
    lengths = (3, 61, reach // 2 - 7, reach, reach + 1, config.stride * reach + 5)
    documents = [
        random_document(config, n) for n in {min(n, config.keep_last or n) for n in lengths}
    ]

    def check(written: bundle.Bundle) -> None:
        reference = TorchEngine(checkpoint.network)
        require_agreement(OnnxEngine(written), reference, documents, _TOLERANCE)

    return bundle.write_bundle(out, bundle_files(checkpoint), check)


@torch.no_grad()
def bundle_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    recipe, network = checkpoint.recipe, checkpoint.network
    tensors = merged_weights(network) | {
        bundle.TAPS_PREFIX + name: module(recipe.model.filter_length)
        for name, module in network.named_modules()
        if isinstance(module, ImplicitFilter)
    }
    weights = {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}
    training = {k: v for k, v in asdict(recipe).items() if k not in ("model", "stance_labels")}
    licence = _NON_COMMERCIAL if recipe.human_stances else "No non-commercial data was used."
    model = {
        "name": recipe.name,
        "config": asdict(recipe.model),
        "classes": HEADS,
        "labels": asdict(recipe.labels),
        "trained_through": recipe.cutoff - timedelta(days=1),
        "card": {"recipe": training, **checkpoint.figures, "licence": licence},
        "calibration": checkpoint.calibration,
    }
    return {
        bundle.MODEL: json.dumps(model, default=str).encode(),
        bundle.TOKENIZER: checkpoint.tokenizer.json.encode(),
        bundle.WEIGHTS: safetensors.numpy.save(weights),
        bundle.GRAPH: build_graph(recipe.model, weights),
    }
