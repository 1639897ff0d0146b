"""Longformer-base, the paper's rival, exactly as transformers runs it."""

import logging
import threading
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    LongformerConfig,
    LongformerForSequenceClassification,
)

from ratecast_data.errors import EngineError
from ratecast_data.names import DIRECTIONS, Direction

LONGFORMER_BASE = "allenai/longformer-base-4096"
ROBERTA_BASE = "FacebookAI/roberta-base"
MAX_TOKENS = 4096
_FIRST_POSITION = 2  # RoBERTa numbers positions from after the padding token's id

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reading:
    tokens: int  # those that it read
    truncated: bool
    probabilities: dict[Direction, float] | None  # None unless it was fine-tuned on them


class Longformer:
    """`weights` says in words where they came from."""

    def __init__(
        self, network: Any, weights: str, tokenizer: Any = None, fine_tuned: bool = False
    ) -> None:
        self.network, self.weights, self.fine_tuned = network.eval(), weights, fine_tuned
        self.parameters: int = network.num_parameters()
        self.max_tokens: int = network.config.max_position_embeddings - _FIRST_POSITION
        self._tokenizer = tokenizer
        self._tokenizing = threading.Lock()  # each call resets the tokenizer's truncation

    @classmethod
    def load(cls, source: str | None = None) -> Self:
        """From a hub name or a folder. By default Longformer-base, or failing that RoBERTa-base."""
        if source is not None:
            return cls.from_pretrained(source)
        try:
            return cls.from_pretrained(LONGFORMER_BASE)
        except EngineError:
            _log.warning("%s is out of reach: initialising from %s", LONGFORMER_BASE, ROBERTA_BASE)
            return cls.from_roberta(ROBERTA_BASE)

    @classmethod
    def from_pretrained(cls, source: str) -> Self:
        config = _fetch(AutoConfig, source)
        if not isinstance(config, LongformerConfig):
            raise EngineError(f"{source} is a {config.model_type} model, not a Longformer")
        network, loading = _fetch(
            LongformerForSequenceClassification,
            source,
            dtype=torch.float32,
            output_loading_info=True,
        )
        fine_tuned = not loading["missing_keys"] and sorted(_classes(network)) == sorted(DIRECTIONS)
        return cls(network, source, _fetch(AutoTokenizer, source), fine_tuned)

    @classmethod
    def from_roberta(cls, source: str) -> Self:
        """As Longformer's authors began: tile the positions, and copy local attention to global."""
        roberta = _fetch(AutoModel, source, add_pooling_layer=False)
        shape = "vocab_size hidden_size num_hidden_layers num_attention_heads intermediate_size"
        network = _random_network(**{key: getattr(roberta.config, key) for key in shape.split()})
        known = roberta.state_dict()
        weights = {
            name: known[name.replace("_global", "")] for name in network.longformer.state_dict()
        }
        name = "embeddings.position_embeddings.weight"
        reserved, positions = known[name].tensor_split([_FIRST_POSITION])
        weights[name] = torch.cat([reserved, positions[torch.arange(MAX_TOKENS) % len(positions)]])
        network.longformer.load_state_dict(weights)
        return cls(network, f"initialised from {source}", _fetch(AutoTokenizer, source))

    @classmethod
    def from_config(cls, **changes: Any) -> Self:
        """Longformer-base's shape with random weights and no tokenizer. It downloads nothing."""
        return cls(_random_network(**changes), "random")

    def read(self, text: str) -> Reading:
        tokens, truncated = self.encode(text)
        probabilities = None
        logits = self.logits(tokens)
        if self.fine_tuned:
            by_name = dict(zip(_classes(self.network), logits[0].softmax(0).tolist(), strict=True))
            probabilities = {name: by_name[name] for name in DIRECTIONS}
        return Reading(tokens.shape[1], truncated, probabilities)

    def encode(self, text: str) -> tuple[Tensor, bool]:
        """The first `max_tokens` tokens as (1, L), and whether the text had more."""
        if self._tokenizer is None:
            raise EngineError("a Longformer built from its config has no tokenizer")
        with self._tokenizing:
            encoded = self._tokenizer(
                text, truncation=True, max_length=self.max_tokens + 1, split_special_tokens=True
            )
        *body, end = encoded["input_ids"]
        return torch.tensor([[*body[: self.max_tokens - 1], end]]), len(body) >= self.max_tokens

    @torch.inference_mode()
    def logits(self, tokens: Tensor) -> Tensor:  # (B, L) -> (B, classes)
        """One forward pass, with global attention on the first token."""
        tokens = tokens.to(self.network.device)
        first = torch.zeros_like(tokens)
        first[:, 0] = 1
        logits: Tensor = self.network(tokens, torch.ones_like(tokens), first).logits
        return logits


def _random_network(**changes: Any) -> Any:
    base: dict[str, Any] = {  # where Longformer-base differs from transformers' defaults
        "vocab_size": 50_265,
        "max_position_embeddings": MAX_TOKENS + _FIRST_POSITION,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
        "num_labels": len(DIRECTIONS),
    }
    build: Any = LongformerForSequenceClassification
    return build(LongformerConfig(**base | changes))


def _classes(network: Any) -> list[str]:
    return [name.lower() for _, name in sorted(network.config.id2label.items())]


def _fetch(kind: Any, source: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(source, **options)
    except (OSError, ValueError) as error:
        raise EngineError(f"{source} cannot be loaded: {error}") from error
