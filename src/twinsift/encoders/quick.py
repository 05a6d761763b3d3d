"""The screening pass: a BERT encoder rebuilt to multiply in 8 bits.

Each token is rounded on a scale of its own. onnxruntime's dynamic quantisation takes one scale for
a whole batch, so a text's vector would depend on its batch-mates, and be less accurate.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from twinsift.encoders.model import Vectors
from twinsift.encoders.session import open_session

_MICROSOFT = "com.microsoft"
_INPUT = "input_ids"
_HEADS = 12
_EPSILON = 1e-12
_GELU_FLOOR = -0.17


class _Rounded(NamedTuple):
    """Rows that stand for `(values - zero) * scales`."""

    values: str
    scales: str
    zero: np.uint8


def quick_session(export: Path) -> Any:
    """A session from token ids, without padding, to the last layer's states."""
    return open_session(_Encoder(_weights(export)).build(), widen=_overflows())


def _overflows() -> bool:
    """Whether this processor saturates sums of 8-bit products, as x86 without VNNI does."""
    size, graph = 64, _Graph()
    rows = graph.op("Cast", _INPUT, to=onnx.TensorProto.UINT8)
    product = graph.product(rows, np.uint8(0), np.full((size, size), 127, np.int8), np.float32(1))
    sums = open_session(graph.finish(product)).run(None, {_INPUT: np.full((size, size), 255)})[0]
    return bool((sums != size * 255 * 127).any())


def _weights(export: Path) -> dict[str, Vectors]:
    """The weights by their names in PyTorch. An export names a matrix only through its node."""
    graph = onnx.load(export).graph
    weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            weights[".".join([*node.name.split("/")[1:-1], "weight"])] = weights[node.input[1]]
    return weights


class _Graph:
    """An ONNX graph being written, with one input and one output."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Add a node and name its output. An operand is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def product(self, rows: str, zero: np.uint8, matrix: NDArray[np.int8], scales: Any) -> str:
        """The node for `(rows - zero) @ matrix * scales`."""
        # The matrix's zero is spelt out, because a widening session rewrites it.
        operands = (rows, matrix, np.float32(1), scales, zero, np.int8(0))
        return self.op("MatMulIntegerToFloat", *operands, domain=_MICROSOFT)

    def finish(self, output: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "screen",
            [helper.make_tensor_value_info(_INPUT, onnx.TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()


class _Encoder(_Graph):
    """BERT. Between layers, the states are a matrix with a row for each token."""

    def __init__(self, weights: dict[str, Vectors]) -> None:
        super().__init__()
        self._weights = weights
        self._width = len(weights["embeddings.LayerNorm.bias"])

    def build(self) -> bytes:
        states, layer = self._embed(), 0
        while f"encoder.layer.{layer}.output.dense.bias" in self._weights:
            states = self._attend(states, f"encoder.layer.{layer}.attention")
            states = self._feed_forward(states, f"encoder.layer.{layer}")
            layer += 1
        return self.finish(self._by_text(states, self._width))

    def _embed(self) -> str:
        words, places, kinds = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        placed = self.op("Slice", places + kinds[0], [0], self.op("Shape", _INPUT, start=1))
        summed = self.op("Add", self.op("Gather", words, _INPUT), placed)
        return self._normalise(self.op("Reshape", summed, [-1, self._width]), "embeddings")

    def _attend(self, states: str, name: str) -> str:
        rounded, size = self._round(states), self._width // _HEADS
        query, key, value = (
            self._multiply(rounded, f"{name}.self.{part}") for part in ("query", "key", "value")
        )
        # Softmax cancels the key's bias, and passes the value's on whole to the next product.
        query = self.op("Add", query, self._weights[f"{name}.self.query.bias"])
        carried = np.einsum(
            "i,ij->j",
            self._weights[f"{name}.self.value.bias"],
            self._weights[f"{name}.output.dense.weight"],
        )
        query, key, value = (
            self.op("Transpose", self._by_text(each, _HEADS, size), perm=[0, 2, 1, 3])
            for each in (query, key, value)
        )
        scores = self.op("FusedMatMul", query, key, alpha=size**-0.5, transB=1, domain=_MICROSOFT)
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        joined = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        rows = self._round(self.op("Reshape", joined, [-1, self._width]))
        return self._add_to(states, rows, f"{name}.output", carried)

    def _feed_forward(self, states: str, name: str) -> str:
        wide = self._multiply(self._round(states), f"{name}.intermediate.dense")
        bias = self._weights[f"{name}.intermediate.dense.bias"]
        active = self.op("BiasGelu", wide, bias, domain=_MICROSOFT)
        return self._add_to(states, self._round_gelu(active), f"{name}.output")

    def _add_to(self, states: str, rows: _Rounded, name: str, more: Vectors | float = 0) -> str:
        bias = self._weights[f"{name}.dense.bias"] + more
        change = self.op("Add", self._multiply(rows, f"{name}.dense"), bias)
        return self._normalise(self.op("Add", change, states), name)

    def _normalise(self, rows: str, name: str) -> str:
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", rows, gain, bias, epsilon=_EPSILON)

    def _round(self, rows: str) -> _Rounded:
        low, high = (self.op(end, rows, axes=[1]) for end in ("ReduceMin", "ReduceMax"))
        return self._quantise(rows, self.op("Max", high, self.op("Neg", low)), zero=128)

    def _round_gelu(self, rows: str) -> _Rounded:
        """GELU is barely ever negative, so most of the 256 steps go above zero."""
        zero = 32
        least = np.float32(-_GELU_FLOOR / zero * (255 - zero))
        high = self.op("Max", self.op("ReduceMax", rows, axes=[1]), least)
        return self._quantise(rows, high, zero)

    def _quantise(self, rows: str, high: str, zero: int) -> _Rounded:
        scales = self.op("Mul", high, np.float32(1 / (255 - zero)))
        flat = self.op("Reshape", scales, [-1])
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        values = self.op("QuantizeLinear", rows, flat, zeros, axis=0)
        return _Rounded(values, scales, np.uint8(zero))

    def _multiply(self, rows: _Rounded, name: str) -> str:
        matrix = self._weights[f"{name}.weight"]
        scales = np.abs(matrix).max(axis=0) / np.float32(127)
        whole = np.rint(matrix / scales).astype(np.int8)
        return self.op("Mul", self.product(rows.values, rows.zero, whole, scales), rows.scales)

    def _by_text(self, rows: str, *tail: int) -> str:
        shape = self.op("Concat", self.op("Shape", _INPUT), tail, axis=0)
        return self.op("Reshape", rows, shape)
