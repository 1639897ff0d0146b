"""The merged network as one ONNX graph, for one document of any length.

It follows `ratecast_model.hyena` step by step, in the forms that ONNX Runtime runs fastest. What
depends on the length (FFT matrices, spectra, rotations) is an input, which the engine caches.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields

import numpy as np

from ratecast_data.names import HISTORY_MONTHS
from ratecast_data.tokens import RATE_FEATURES
from ratecast_export.onnx_engine import WIDE
from ratecast_export.tracing import Graph, Value
from ratecast_kernels.matmul_fft import Floats, Plan, for_blocks, long_conv, make_plan
from ratecast_model.config import HEADS, NORM_EPSILON, HyenaConfig


def build_graph(config: HyenaConfig, weights: Mapping[str, Floats]) -> bytes:
    return _Builder(config, weights).network()


class _Builder:
    def __init__(self, config: HyenaConfig, weights: Mapping[str, Floats]) -> None:
        self.config, self.weights, self.graph = config, weights, Graph()

    def network(self) -> bytes:
        config, graph, width = self.config, self.graph, self.config.width
        tokens = graph.input("tokens", [None], np.int64)
        rates = graph.input("rates", [HISTORY_MONTHS, RATE_FEATURES])
        real_positions = graph.input("real_positions", [None], np.int64)

        rates = self.rotate(self.linear(rates, "embed_rates"), "rate_blocks")
        summary = self.blocks(rates, "rate_blocks").apply("ReduceMean", (0,))
        text = self.rotate(
            graph.op("Gather", self.weights["embed_tokens.weight"], tokens), "text_blocks"
        )
        text = self.blocks(text, "text_blocks")
        if config.stride > 1:
            text = text.reshape((-1, config.stride, width)).apply("ReduceMean", (1,), keepdims=0)
        fused = self.linear(text, "fuse_text", plus=self.linear(summary, "fuse_rates"))
        shared = self.blocks(fused, "shared_blocks").apply("Gather", real_positions)
        features = self.norm(shared, "norm")

        attention, to_guidance = (
            graph.op("Gemm", salience[None], features, transB=1).apply("Softmax")
            for salience in self.weights["salience.weight"]
        )
        pooled = features.apply("ReduceMean", (0,))
        inputs = {
            "week": attention @ features,
            "next_meeting": to_guidance @ features,
            "stance": pooled,
        }
        return graph.serialise(
            {head: (self.linear(inputs[head], f"heads.{head}"), [1, 3]) for head in HEADS}
            | {"pooled": (pooled, [1, width])}
            | {"features": (features, [None, width]), "attention": (attention, [1, None])}
        )

    def blocks(self, x: Value, branch: str) -> Value:
        example = for_blocks(make_plan(1, 1), 1)
        arrays = {field.name: getattr(example, field.name) for field in fields(Plan)}
        plan = Plan(
            **{
                name: self.graph.input(f"{branch}.{name}", [None] * array.ndim, array.dtype)
                for name, array in arrays.items()
            }
        )
        for index in range(getattr(self.config, branch)):
            block = f"{branch}.{index}"
            x = self.add_mlp(self.add_mixer(x, block, plan), block)
        return x

    def add_mixer(self, x: Value, block: str, plan: Plan[Value]) -> Value:
        width, name = self.config.width, f"{block}.mixer"
        last_gate, first_gate, *gates, values = self.streams(x, name)
        z = self.as_rows(values * first_gate)
        for index, gate in enumerate([*gates, last_gate]):
            spectrum = self.graph.input(f"{name}.filters.{index}", [None, None, width])
            z = long_conv(z, spectrum, plan, width) * self.as_rows(gate)
        if width < WIDE:
            return self.linear(z, f"{name}.project_out", plus=x)
        return self.as_rows(self.pointwise(self.as_image(z), f"{name}.project_out")) + x

    def streams(self, x: Value, name: str) -> Iterator[Value]:
        """The gates and the values, as images.

        So the projection and the short convolution run in the runtime's blocked layout, several
        times faster than as shifted products.
        """
        width, scale = self.config.width, self.weights[f"{name}_norm.weight"]
        unit = x.apply("RMSNormalization", np.ones_like(scale), epsilon=NORM_EPSILON)
        # The runtime drops the transpose only if one convolution reads it: the norm's scale does.
        image = self.as_image(unit).apply("Conv", scale[:, None, None, None], group=width)
        for start in range(0, (self.config.order + 1) * width, width):
            part = slice(start, start + width)
            projection = self.weights[f"{name}.project_in.weight"][part, :, None, None]
            kernel = self.weights[f"{name}.short_taps"][::-1, part].T[:, None, None]
            bias = self.weights[f"{name}.short_bias"][part]
            pads = (0, kernel.shape[-1] - 1, 0, 0)
            yield image.apply("Conv", projection).apply(
                "Conv", kernel, bias, group=width, pads=pads
            )

    def add_mlp(self, x: Value, block: str) -> Value:
        normal = self.norm(x, f"{block}.mlp_norm")
        if self.config.width < WIDE:
            hidden = self.linear(normal, f"{block}.mlp_in").apply("Relu")
            return self.linear(hidden, f"{block}.mlp_out", plus=x)
        hidden = self.pointwise(self.as_image(normal), f"{block}.mlp_in").apply("Relu")
        return self.as_rows(self.pointwise(hidden, f"{block}.mlp_out")) + x

    def as_image(self, rows: Value) -> Value:  # (L, D) -> (1, D, 1, L)
        return rows.reshape((1, 1, -1, self.config.width)).apply("Transpose", perm=(0, 3, 1, 2))

    def as_rows(self, image: Value) -> Value:
        return image.apply("Transpose", perm=(0, 2, 3, 1)).reshape((-1, self.config.width))

    def pointwise(self, image: Value, name: str) -> Value:
        """A linear layer as a 1x1 convolution. If wide, that repays the changes of layout."""
        kernel = self.weights[f"{name}.weight"][..., None, None]
        bias = self.weights.get(f"{name}.bias")
        return image.apply("Conv", kernel) if bias is None else image.apply("Conv", kernel, bias)

    def linear(self, x: Value, name: str, plus: Value | None = None) -> Value:
        weight, bias = self.weights[f"{name}.weight"].T, plus or self.weights.get(f"{name}.bias")
        return x @ weight if bias is None else x.apply("Gemm", weight, bias)

    def norm(self, x: Value, name: str) -> Value:
        return x.apply("RMSNormalization", self.weights[f"{name}.weight"], epsilon=NORM_EPSILON)

    def rotate(self, x: Value, branch: str) -> Value:
        width, dims = self.config.width, self.config.rotary_dims
        cos, sin = (self.graph.input(f"{branch}.{f}", [1, None, dims // 2]) for f in ("cos", "sin"))
        rotated = x.reshape((1, -1, width)).apply(
            "RotaryEmbedding", cos, sin, num_heads=1, rotary_embedding_dim=dims
        )
        return rotated.reshape((-1, width))
