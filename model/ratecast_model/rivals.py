"""The transformer rivals at their quickest, so that no ratio rests on a slow implementation.

Each lean network gives its stock network's outputs from the same weights, for one unpadded
document. Shapes are static and nothing waits on the host, so compilers and CUDA graphs take it
whole. Shapes: L tokens, D width, H heads, d = D / H.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import ModernBertConfig, ModernBertModel
from transformers.models.modernbert.modeling_modernbert import apply_rotary_pos_emb

_CHUNK = 128  # queries that share one span of keys


class LeanLongformer(nn.Module):
    """Longformer with fused attention, no padding to 512, and no work that the logits ignore."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.layers = nn.ModuleList(map(_LongformerLayer, network.longformer.encoder.layer))

    def forward(self, tokens: Tensor) -> Tensor:  # (1, L) -> (1, classes)
        x = self.network.longformer.embeddings(tokens)[0]
        *earlier, last = self.layers
        for layer in earlier:
            x = layer(x)
        # The classifier reads only the first token.
        logits: Tensor = self.network.classifier(last.finish(last.attend_first(x), x[:1])[None])  # type: ignore[operator]
        return logits

    def flops(self, tokens: int) -> int:
        config = self.network.config
        dense = 4 * config.hidden_size + 2 * config.intermediate_size
        keys = [min(tokens, window) for window in config.attention_window[:-1]]
        return int(2 * tokens * config.hidden_size * sum(dense + 2 * n for n in keys))


class _LongformerLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer, self.attention = layer, layer.attention.self

    def forward(self, x: Tensor) -> Tensor:  # (L, D)
        attention = self.attention
        q, k, v = (
            project(x).unflatten(1, (attention.num_heads, -1))
            for project in (attention.query, attention.key, attention.value)
        )
        local = window_attention(q, k, v, attention.one_sided_attn_window_size, see_first=True)
        return self.finish(torch.cat([self.attend_first(x), local[1:]]), x)

    def attend_first(self, x: Tensor) -> Tensor:  # (L, D) -> (1, D)
        """Global attention. Projecting one query is cheaper than projecting every key and value."""
        attention, heads = self.attention, (self.attention.num_heads, -1)
        query = attention.query_global(x[:1]).view(*heads)[:, None] * attention.head_dim**-0.5
        probe = query @ attention.key_global.weight.unflatten(0, heads)  # (H, 1, D)
        mean = (probe[:, 0] @ x.T).softmax(1) @ x  # (H, D); the keys' bias cancels
        value = attention.value_global.weight.unflatten(0, heads) @ mean[..., None]
        attended: Tensor = value.view(1, -1) + attention.value_global.bias
        return attended

    def finish(self, attended: Tensor, x: Tensor) -> Tensor:
        out: Tensor = self.layer.ff_chunk(self.layer.attention.output(attended, x))
        return out


class LeanModernBert(nn.Module):
    """ModernBERT whose local layers skip the keys outside their window instead of masking them."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.layers = nn.ModuleList(map(_ModernBertLayer, network.layers))

    def forward(self, tokens: Tensor) -> Tensor:  # (1, L) -> (1, L, D)
        network = self.network
        x = network.embeddings(tokens)[0]
        positions = torch.arange(len(x), device=x.device)[None]
        kinds = network.config.layer_types
        rotations = {kind: network.rotary_emb(x, positions, kind) for kind in dict.fromkeys(kinds)}
        for layer, kind in zip(self.layers, kinds, strict=True):
            x = layer(x, *rotations[kind])
        features: Tensor = network.final_norm(x)[None]
        return features

    def flops(self, tokens: int) -> int:
        config = self.network.config
        dense = 4 * config.hidden_size + 3 * config.intermediate_size
        local = min(tokens, config.local_attention)
        keys = [tokens if kind == "full_attention" else local for kind in config.layer_types]
        return int(2 * tokens * config.hidden_size * sum(dense + 2 * n for n in keys))


class _ModernBertLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer
        self.reach = layer.attn.config.sliding_window if layer.attn.sliding_window else None

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:  # (L, D)
        layer = self.layer
        projected = layer.attn.Wqkv(layer.attn_norm(x))
        q, k, v = projected.unflatten(1, (3, -1, layer.attn.head_dim)).unbind(1)
        q, k = apply_rotary_pos_emb(q, k, cos[0], sin[0])
        x = x + layer.attn.Wo(
            window_attention(q, k, v, self.reach)
            if self.reach
            else _attend(q[None], k[None], v[None])
        )
        out: Tensor = x + layer.mlp(layer.mlp_norm(x))
        return out


def window_attention(
    q: Tensor, k: Tensor, v: Tensor, reach: int, see_first: bool = False
) -> Tensor:  # (L, H, d) each -> (L, D)
    """Each query attends `reach` tokens to either side, and with `see_first` to the first token."""
    length = len(q)
    chunk, margin = (_CHUNK, reach) if length > _CHUNK + 2 * reach else (length, 0)
    queries = torch.arange(-(-length // chunk) * chunk, device=q.device).view(-1, chunk)
    keys = queries[:, :1] + torch.arange(-margin, chunk + margin, device=q.device)
    allowed = ((queries[..., None] - keys[:, None]).abs() <= reach) & (keys < length)[:, None]
    allowed = allowed & (keys >= int(see_first))[:, None]
    if see_first:
        keys, allowed = F.pad(keys, (1, 0)), F.pad(allowed, (1, 0), value=True)
    queries, keys = queries.clamp(max=length - 1), keys.clamp(0, length - 1)
    return _attend(q[queries], k[keys], v[keys], allowed[:, None])[:length]


def _attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor | None = None) -> Tensor:
    """(chunks, tokens, H, d) each -> (chunks * tokens, D)."""
    q, k, v = (part.transpose(1, 2) for part in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, allowed).transpose(1, 2).flatten(2).flatten(0, 1)


def random_modernbert(**changes: Any) -> Any:
    """ModernBERT-base's shape with random weights. It downloads nothing."""
    return ModernBertModel(ModernBertConfig(**changes)).train(False)
