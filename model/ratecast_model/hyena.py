"""The Hyena nowcasting network. Equation numbers are the paper's.

    tokens -> embed, RoPE -> text blocks -> stride --+
                                                     +-> fuse -> shared blocks -> pool -> heads
    rates  -> embed, RoPE -> rate blocks -> mean ----+

Every layer is causal and padding is on the right, so padding never reaches a real position.
Shapes: B batch, L tokens, P = L / stride positions, D width.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ratecast_data.tokens import RATE_FEATURES
from ratecast_kernels.reference import fft_conv, short_conv
from ratecast_model.config import HEADS, NORM_EPSILON, HyenaConfig

SHORT_TAPS = 3
FILTER_BANDS = 8


class ImplicitFilter(nn.Module):
    """Equation 5: h(t) = Window(t) * FFN(PositionalEncoding(t)), with the skip term at t = 0."""

    encoding: Tensor
    window: Tensor

    def __init__(self, config: HyenaConfig) -> None:
        super().__init__()
        self.first = nn.Linear(2 * FILTER_BANDS, config.filter_width)
        self.second = nn.Linear(config.filter_width, config.filter_width)
        self.last = nn.Linear(config.filter_width, config.width)
        self.skip = nn.Parameter(torch.ones(config.width))

        lags = torch.arange(config.filter_length)[:, None]
        angles = lags * torch.logspace(0, -math.log10(config.filter_length), FILTER_BANDS)
        self.register_buffer("encoding", torch.cat([angles.sin(), angles.cos()], 1), False)
        # Channels range from two positions of memory to an eighth of the filter, at equal energy.
        decay = 1 / torch.logspace(1, math.log2(config.filter_length / 8), config.width, base=2)
        window = decay.sqrt() * torch.exp(-(decay * lags).clamp(max=30))  # no denormals
        self.register_buffer("window", window, False)

    def forward(self, length: int) -> Tensor:  # (taps, D); a prefix of one fixed filter
        with torch.autocast(self.window.device.type, enabled=False):
            hidden = self.second(self.first(self.encoding[:length]).sin()).sin()
            taps = self.last(hidden) * self.window[:length]
        return torch.cat([taps[:1] + self.skip, taps[1:]])


class HyenaOperator(nn.Module):
    """Equations 3 and 4: alternate data-controlled gates and long convolutions."""

    def __init__(self, config: HyenaConfig) -> None:
        super().__init__()
        channels = (config.order + 1) * config.width
        self.project_in = nn.Linear(config.width, channels, bias=False)
        self.short_taps = nn.Parameter(torch.randn(SHORT_TAPS, channels) / math.sqrt(SHORT_TAPS))
        self.short_bias = nn.Parameter(torch.zeros(channels))
        self.filters = nn.ModuleList(ImplicitFilter(config) for _ in range(config.order - 1))
        self.project_out = nn.Linear(config.width, config.width, bias=False)

    def forward(self, u: Tensor) -> Tensor:  # (B, L, D)
        mixed = short_conv(self.project_in(u), self.short_taps, self.short_bias)
        last_gate, *gates, z = torch.split(mixed, u.shape[-1], dim=-1)
        for gate, implicit_filter in zip(gates, self.filters, strict=True):
            z = fft_conv(z * gate, implicit_filter(u.shape[1]))
        out: Tensor = self.project_out(z * last_gate)
        return out


class Block(nn.Module):
    def __init__(self, config: HyenaConfig) -> None:
        super().__init__()
        self.mixer_norm = nn.RMSNorm(config.width, NORM_EPSILON)
        self.mixer = HyenaOperator(config)
        self.mlp_norm = nn.RMSNorm(config.width, NORM_EPSILON)
        self.mlp_in = nn.Linear(config.width, config.mlp_factor * config.width)
        self.mlp_out = nn.Linear(config.mlp_factor * config.width, config.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mixer(self.mixer_norm(x))
        out: Tensor = x + self.mlp_out(self.mlp_in(self.mlp_norm(x)).relu())
        return out


class Prediction(NamedTuple):
    week: Tensor  # logits, (B, 3)
    next_meeting: Tensor
    stance: Tensor
    pooled: Tensor  # (B, D), the mean of `features`
    features: Tensor  # (B, P, D)
    attention: Tensor  # (B, 2, P), each position's weight in `week` and in `next_meeting`
    middle: Tensor  # (B, D), the mean after the first shared block, for the domain classifier


class Hyena(nn.Module):
    def __init__(self, config: HyenaConfig) -> None:
        super().__init__()
        self.config = config

        def blocks(count: int) -> nn.Sequential:
            return nn.Sequential(*(Block(config) for _ in range(count)))

        self.embed_tokens = nn.Embedding(config.vocab_size, config.width)
        self.embed_rates = nn.Linear(RATE_FEATURES, config.width)
        self.text_blocks = blocks(config.text_blocks)
        self.rate_blocks = blocks(config.rate_blocks)
        # The paper's 1x1 convolution over [text; rates], as its two halves: the second half is
        # the same at every position, so it is computed once.
        self.fuse_text = nn.Linear(config.width, config.width, bias=False)
        self.fuse_rates = nn.Linear(config.width, config.width, bias=False)
        self.shared_blocks = blocks(config.shared_blocks)
        self.norm = nn.RMSNorm(config.width, NORM_EPSILON)
        self.salience = nn.Linear(config.width, 2, bias=False)
        self.heads = nn.ModuleDict(
            {name: nn.Linear(config.width, len(classes)) for name, classes in HEADS.items()}
        )
        nn.init.normal_(self.embed_tokens.weight, std=0.3)
        nn.init.eye_(self.fuse_text.weight)
        nn.init.zeros_(self.fuse_rates.weight)  # pretraining sees no rates

    def forward(self, tokens: Tensor, lengths: Tensor, rates: Tensor) -> Prediction:
        """tokens (B, L), with L a multiple of the stride; lengths (B,); rates (B, 48, 3)."""
        summary = self.rate_blocks(self.rotate(self.embed_rates(rates))).mean(1, keepdim=True)
        fused = self.shorten(self.read_text(tokens)) + self.fuse_rates(summary)
        middle = self.shared_blocks[0](fused)
        features = self.norm(self.shared_blocks[1:](middle).float())

        starts = torch.arange(0, tokens.shape[1], self.config.stride, device=tokens.device)
        real = starts < lengths[:, None]
        uniform = real / real.sum(1, keepdim=True)
        # One sentence among hundreds gives the decision and another the guidance, so those two
        # poolings are learned. Heads are linear over theirs: contributions sum to the logits.
        scores = self.salience(features).mT.float()
        attention = scores.masked_fill(~real[:, None], -math.inf).softmax(2)
        pooled = pool(features, uniform)
        return Prediction(
            week=self.heads["week"](pool(features, attention[:, 0])),
            next_meeting=self.heads["next_meeting"](pool(features, attention[:, 1])),
            stance=self.heads["stance"](pooled),
            pooled=pooled,
            features=features,
            attention=attention,
            middle=pool(middle, uniform),
        )

    def next_token_features(self, tokens: Tensor) -> Tensor:
        """For pretraining, (B, L, D): each token's features, plus the last complete position's."""
        stride = self.config.stride
        text = self.read_text(tokens)
        shared = self.shared_blocks(self.shorten(text)).repeat_interleave(stride, dim=1)
        delayed = nn.functional.pad(shared, (0, 0, stride - 1, 0))[:, : tokens.shape[1]]
        features: Tensor = self.norm(text + delayed)
        return features

    def read_text(self, tokens: Tensor) -> Tensor:
        text: Tensor = self.text_blocks(self.rotate(self.embed_tokens(tokens)))
        return text

    def shorten(self, text: Tensor) -> Tensor:  # (B, L, D) -> (B, P, D)
        groups = torch.unflatten(text, 1, (-1, self.config.stride))
        shortened: Tensor = self.fuse_text(groups.mean(2))
        return shortened.to(text.dtype)

    def rotate(self, x: Tensor) -> Tensor:
        """RoPE on the first `rotary_dims` channels, in float32."""
        angles = torch.from_numpy(self.config.rotary_angles(x.shape[1]))
        cos, sin = (part.to(x.device, torch.float32) for part in (angles.cos(), angles.sin()))
        half = self.config.rotary_dims // 2
        a, b, rest = x[..., :half], x[..., half : 2 * half], x[..., 2 * half :]
        return torch.cat([a * cos - b * sin, a * sin + b * cos, rest], dim=-1)


def pool(features: Tensor, weights: Tensor) -> Tensor:  # (B, P, D), (B, P) -> (B, D)
    return (features * weights[..., None]).sum(1)
