"""Whisper as an ONNX graph for one clip at a time, so that no clip can affect another.

Kept graphs outlive this code: after a change here or in whisper.py, raise `onnx_whisper.VERSION`.
"""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper

from spoken_lid.core.arrays import Array
from spoken_lid.systems.encoder.checkpoint import EncoderFiles
from spoken_lid.systems.encoder.whisper import Weights, Whisper

_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MultiHeadAttention", "Gelu"}
_RUNTIME_DOMAIN = "com.microsoft"
_ALIGNMENT = 4096
# The encoder's output has a few huge channels, beside which 8 bits would lose the rest.
_EXACT = "encoder_attn.v_proj"
# GELU's outputs reach down to −0.17. With this zero, 8 bits hold that if they reach up to 1.2.
_GELU_ZERO, _GELU_LEAST_TOP = 32, 1.2
_DITHER, _GOLDEN_RATIO = 0.064, (1 + 5**0.5) / 2


def write_graph(
    files: EncoderFiles, depth: int, decoder: bool, int8: bool, file: BinaryIO, file_name: str
) -> bytes:
    """Write the weights to ``file``, and return a graph that looks for them in ``file_name``."""
    weights = Weights(files)
    graph = Graph(weights, int8, file, file_name)
    outputs = Whisper(graph, weights.config, depth, decoder)(graph.input("log_mel", np.float32))
    return graph.serialise(graph.pooled + outputs)


def quantise(weight: Array) -> tuple[Array, Array]:
    """(outputs, inputs) as int8, and the (outputs,) scales that restore it.

    A processor with AVX2 but no VNNI adds each two neighbouring products in 16 bits, and clips
    the sum. No pair of these weights sums to more than 128, so with inputs up to 255 nothing is
    clipped and every processor gets the same integers. That loses less than 7 bits would.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    scales = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1)) / 127 + 1e-20
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Its operators add nodes."""

    graph: "Graph"
    name: str

    def __add__(self, other: "Value") -> "Value":
        return self.graph.node("Add", self, other)

    def __mul__(self, other: "Value") -> "Value":
        return self.graph.node("Mul", self, other)

    def __matmul__(self, other: "Value") -> "Value":
        return self.graph.node("MatMul", self, other)


class Graph:
    """`Operations` that are recorded, not run."""

    def __init__(self, weights: Weights, int8: bool, file: BinaryIO, file_name: str) -> None:
        self.weights, self.int8, self.file, self.file_name = weights, int8, file, file_name
        self.proto = onnx.GraphProto(name="whisper")
        self.pooled: list[Value] = []
        self.positions = self.input("positions", np.int64)

    def input(self, name: str, dtype: type) -> Value:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return Value(self, name)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Each input is a `Value`, None for an optional one, or a NumPy constant."""
        names = ["" if each is None else self._value(each).name for each in inputs]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        output = f"n{len(self.proto.node)}"
        self.proto.node.append(
            helper.make_node(operator, names, [output], domain=domain, **attributes)
        )
        return Value(self, output)

    def serialise(self, outputs: list[Value]) -> bytes:
        self.proto.output.extend(
            helper.make_tensor_value_info(each.name, onnx.TensorProto.FLOAT, None)
            for each in outputs
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(self.proto, opset_imports=versions, ir_version=8)
        return model.SerializeToString()

    def constant(self, name: str) -> Value:
        return self._value(self.weights[name])

    def gelu(self, inputs: Value) -> Value:
        return self.node("Gelu", inputs)

    def norm(self, inputs: Value, name: str) -> Value:
        return self.node("LayerNormalization", inputs, *self._affine(name))

    def linear(self, inputs: Value, name: str) -> Value:
        weight, bias = self._affine(name)
        if self.int8 and not name.endswith(_EXACT):
            integers, scales = quantise(weight)
            return self.node("DynamicQuantizeMatMul", inputs, integers.T, scales, None, bias)
        product = self.node("MatMul", inputs, weight.T)
        return product if bias is None else self.node("Add", product, bias)

    def after_gelu(self, inputs: Value, name: str) -> Value:
        """In 8 bits each frame gets its own scale, as one for all would erase the ordinary ones."""
        active = self.gelu(inputs)
        if not self.int8:
            return self.linear(active, name)
        weight, bias = self._affine(name)
        integers, scales = quantise(weight)
        # Thousands of idle units are all just below 0, and rounding them all up would add up. Each
        # gets a fixed offset, which the bias takes out again, so that their errors cancel.
        offsets = (np.arange(weight.shape[1]) * _GOLDEN_RATIO % 1 * _DITHER).astype(np.float32)
        active, bias = self.node("Add", active, offsets), bias - integers @ offsets * scales
        top = self.node("ReduceMax", active, axes=[2])
        top = self.node("Max", top, np.float32(_GELU_LEAST_TOP))
        step = self.node("Div", top, np.float32(255 - _GELU_ZERO))
        steps = self.node("Reshape", step, np.array([-1], np.int64))
        zeros = self.node("Expand", np.uint8(_GELU_ZERO), self.node("Shape", steps))
        rounded = self.node("QuantizeLinear", active, steps, zeros, axis=1)
        product = self.node(
            "MatMulIntegerToFloat", rounded, integers.T, np.float32(1), scales, np.uint8(_GELU_ZERO)
        )
        return self.node("Add", product * step, bias)

    def convolve(self, inputs: Value, name: str, stride: int) -> Value:
        return self.node("Conv", inputs, *self._affine(name), strides=[stride], pads=[1, 1])

    def place(self, inputs: Value, name: str) -> Value:
        frames = self.node("Transpose", inputs, perm=[0, 2, 1])
        embedded = self.node("Gather", self.constant(name), self.positions)
        return self.node("Gather", frames, self.positions, axis=1) + embedded

    def attend(self, queries: Value, keys: Value, values: Value, heads: int) -> Value:
        return self.node("MultiHeadAttention", queries, keys, values, num_heads=heads)

    def pool(self, layer: int, attended: Value, units: Value) -> None:
        """Each layer is told which frames to pool, so one graph serves whichever are wanted."""
        speech, pieces = (self.input(f"{name}{layer}", np.int64) for name in ("speech", "pieces"))
        in_pieces = self.node("Gather", units, pieces, axis=1)
        peaks = self._shares(pieces) @ self.node("ReduceMax", in_pieces, axes=[2], keepdims=0)
        shares, spoken = self._shares(speech), self.node("Gather", units, speech, axis=1)
        mean = shares @ spoken
        variance = self.node("Sub", shares @ (spoken * spoken), mean * mean)
        spread = self.node("Sqrt", self.node("Relu", variance))
        self.pooled += [peaks, spread, shares @ self.node("Gather", attended, speech, axis=1)]

    def _shares(self, rows: Value) -> Value:
        """(1, rows) equal weights. A product with them is twenty times as fast as ReduceMean."""
        count = self.node("Shape", rows, end=1)
        share = self.node("Reciprocal", self.node("Cast", count, to=onnx.TensorProto.FLOAT))
        return self.node("Expand", share, self.node("Concat", np.ones(1, np.int64), count, axis=0))

    def _affine(self, name: str) -> tuple[Array, Any]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _value(self, item: Value | Array) -> Value:
        if isinstance(item, Value):
            return item
        array, name = np.asarray(item, order="C"), f"c{len(self.proto.initializer)}"
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = self.proto.initializer.add(name=name, data_type=kind, dims=array.shape)
        if array.nbytes < 4 * _ALIGNMENT:
            tensor.raw_data = array.tobytes()
        else:
            self.file.write(bytes(-self.file.tell() % _ALIGNMENT))
            place = {"location": self.file_name, "offset": self.file.tell(), "length": array.nbytes}
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            self.file.write(array.data)
        return Value(self, name)
