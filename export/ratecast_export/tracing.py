"""Array arithmetic that records itself as an ONNX graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
from onnx import helper, numpy_helper

_OPSET, _IR_VERSION = 23, 11


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str, shape: list[int | None], dtype: Any = np.float32) -> "Value":
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs[name] = helper.make_tensor_value_info(name, kind, shape)
        return Value(self, name)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> "Value":
        """An operator on values, arrays or tuples of integers."""
        names = [x.name if isinstance(x, Value) else self._constant(x) for x in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return Value(self, output)

    def serialise(self, outputs: Mapping[str, tuple["Value", Sequence[int | None]]]) -> bytes:
        described = []
        for name, (value, shape) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value.name], [name]))
            described.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        inputs = list(self._inputs.values())
        graph = helper.make_graph(self._nodes, "ratecast", inputs, described, self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        serialised: bytes = model.SerializeToString()
        return serialised

    def _constant(self, array: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


@dataclass(frozen=True)
class Value:
    graph: Graph
    name: str

    def apply(self, kind: str, *others: Any, **attributes: Any) -> Self:
        return type(self)(self.graph, self.graph.op(kind, self, *others, **attributes).name)

    def __add__(self, other: Any) -> Self:
        return self.apply("Add", other)

    def __mul__(self, other: Any) -> Self:
        return self.apply("Mul", other)

    def __matmul__(self, other: Any) -> Self:
        return self.apply("MatMul", other)

    def reshape(self, shape: Any) -> Self:
        return self.apply("Reshape", shape)
