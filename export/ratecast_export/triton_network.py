"""The merged network in float16 around the Triton kernel, for one document.

It follows `ratecast_model.hyena` step by step, in the forms that take the fewest launches: seven
for each block. Nothing waits for the card, so a whole pass can be recorded as a CUDA graph.
"""

import math
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ratecast_data.names import HISTORY_MONTHS
from ratecast_kernels.triton_conv import gated_conv
from ratecast_kernels.triton_plan import Spectrum, Tile, prepare_filter, tile_for
from ratecast_model.config import HEADS, NORM_EPSILON
from ratecast_model.hyena import Block, Hyena


class TritonNetwork:
    @torch.no_grad()
    def __init__(
        self, network: Hyena, longest: int, tiles: Mapping[int, Tile], device: torch.device
    ) -> None:
        self._config = config = network.config
        longest = max(longest, HISTORY_MONTHS)

        def half(weight: Tensor) -> Tensor:
            return weight.detach().to(device, torch.float16)

        def blocks(branch: nn.Sequential) -> list[_Block]:
            return [
                _Block(block, config.filter_length, longest, tiles, device)
                for block in branch
                if isinstance(block, Block)
            ]

        self._embed_tokens = half(network.embed_tokens.weight)
        self._embed_rates = half(network.embed_rates.weight), half(network.embed_rates.bias)
        self._text_blocks = blocks(network.text_blocks)
        self._rate_blocks = blocks(network.rate_blocks)
        self._shared_blocks = blocks(network.shared_blocks)
        self._fuse_text = half(network.fuse_text.weight)
        self._fuse_rates = half(network.fuse_rates.weight)

        # RoPE as x * cos + x[partner] * sin, with the channels that it leaves alone at angle zero.
        angles = torch.from_numpy(config.rotary_angles(longest)).to(device)
        angles = F.pad(torch.cat([-angles, angles], 1), (0, config.width - config.rotary_dims))
        self._cos, self._sin = half(angles.cos()), half(angles.sin())
        self._partner = torch.arange(config.width, device=device)
        rotated = self._partner[: config.rotary_dims]
        rotated.copy_(rotated.roll(config.rotary_dims // 2))

        # Each head's pooling is a softmax: of a salience, or of zeros for the stance's mean.
        weights = {
            name: value.to(device)
            for name, value in network.state_dict().items()
            if name.startswith(("norm.", "salience.", "heads."))
        }
        self._starts = torch.arange(0, longest, config.stride, device=device)
        self._norm = weights["norm.weight"]
        self._scores = F.pad(weights["salience.weight"], (0, 0, 0, 1))
        heads = (weights[f"heads.{head}.weight"] for head in HEADS)
        self._heads = torch.block_diag(*heads)  # type: ignore[no-untyped-call]
        self._heads_bias = torch.cat([weights[f"heads.{head}.bias"] for head in HEADS])

        self._backend = torch.get_device_module(device)
        self._rate_stream = self._backend.Stream()

    def __call__(self, tokens: Tensor, length: Tensor, rates: Tensor) -> Tensor:
        """Padded tokens (L,), their count (1,) and rates (48, 3) -> the logits, then `pooled`."""
        # The rate branch is too small to fill the card, so it runs beside the text branch.
        main_stream = self._backend.current_stream()
        self._rate_stream.wait_stream(main_stream)
        with self._backend.stream(self._rate_stream):
            months = _through(self._rate_blocks, self._rotate(F.linear(rates, *self._embed_rates)))
            summary = self._fuse_rates @ months.mean(0)
        x = _through(self._text_blocks, self._rotate(F.embedding(tokens, self._embed_tokens)))
        if self._config.stride > 1:
            x = x.view(-1, self._config.stride, self._config.width).mean(1)
        main_stream.wait_stream(self._rate_stream)
        x = _through(self._shared_blocks, F.linear(x, self._fuse_text, summary))

        features = _norm(x.float(), self._norm)
        scores = (self._scores @ features.T).masked_fill_(
            self._starts[: len(x)] >= length, -math.inf
        )
        poolings = scores.softmax(1) @ features
        return torch.cat([self._heads_bias.addmv(self._heads, poolings.flatten()), poolings[-1]])

    def _rotate(self, x: Tensor) -> Tensor:
        partners = x.index_select(1, self._partner)
        return (x * self._cos[: len(x)]).addcmul_(partners, self._sin[: len(x)])


class _Block:
    def __init__(
        self,
        block: Block,
        filter_length: int,
        longest: int,
        tiles: Mapping[int, Tile],
        device: torch.device,
    ) -> None:
        mixer = block.mixer
        self._weights = {k: v.to(device, torch.float16) for k, v in block.state_dict().items()}
        short = torch.cat([mixer.short_taps, mixer.short_bias[None]]).T
        self._short = short.reshape(len(mixer.filters) + 2, -1, 4).contiguous().to(device)
        self._taps = [module(filter_length).to(device) for module in mixer.filters]
        self._longest, self._tiles = longest, tiles
        self._spectra: dict[Tile, list[Spectrum]] = {}

    def __call__(self, x: Tensor) -> None:  # (L, D), updated in place
        weights, (length, width) = self._weights, x.shape
        # W @ u.T is channels-first, as the kernel reads it; the matmuls absorb both transposes.
        streams = weights["mixer.project_in.weight"] @ _norm(x, weights["mixer_norm.weight"]).T
        mixed = gated_conv(streams.view(-1, width, 1, length), self._short, self._filters(length))
        x.addmm_(mixed.view(width, length).T, weights["mixer.project_out.weight"].T)
        hidden = torch._addmm_activation(  # the bias and the ReLU, in the matmul's epilogue
            weights["mlp_in.bias"], _norm(x, weights["mlp_norm.weight"]), weights["mlp_in.weight"].T
        )
        x.addmm_(hidden, weights["mlp_out.weight"].T)

    def _filters(self, length: int) -> list[Spectrum]:
        tile = tile_for(length, self._tiles)
        if tile not in self._spectra:
            serves = self._longest if tile == tile_for(self._longest, self._tiles) else tile.block
            self._spectra[tile] = [prepare_filter(taps, serves, tile) for taps in self._taps]
        return self._spectra[tile]


def _through(blocks: list[_Block], x: Tensor) -> Tensor:
    for block in blocks:
        block(x)
    return x


def _norm(x: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(x, weight.shape, weight, NORM_EPSILON)
