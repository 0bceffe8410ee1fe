"""An encoder as an ONNX graph for one clip at a time, so that no clip can affect another.

Prepared graphs outlive this code: after a change here, raise the families' ``version``.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper

from spoken_lid.core.arrays import Array
from spoken_lid.systems.encoder.engines.operations import Activation
from spoken_lid.systems.encoder.family import DefinedFamily
from spoken_lid.systems.encoder.network import STATISTICS, Job, pooled_name

logger = logging.getLogger(__name__)

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {
    *("DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MultiHeadAttention", "Gelu", "QuickGelu")
}
_ALIGNMENT = 4096
# GELU reaches down to −0.17 and swish to −0.28. With this zero, 8 bits hold that if they reach up
# to these tops.
_ZERO, _LEAST_TOPS = 32, {"gelu": 1.2, "swish": 2.0}
_DITHER, _GOLDEN_RATIO = 0.064, (1 + 5**0.5) / 2


def write_graph(family: DefinedFamily, job: Job, file: BinaryIO, file_name: str) -> bytes:
    """Write the weights to ``file``, and return a graph that looks for them in ``file_name``."""
    weights = family.weights(job.checkpoint.tensors(family))
    logger.info("Preparing %s, once", family.files.name)
    graph = Graph(weights, job.precision == "int8", file, file_name)
    outputs = family.define(graph, graph.input("features", np.float32), job.depth, job.decoder)
    for index, output in enumerate(outputs):
        graph.output(f"decoder{index}", output)
    return graph.serialise()


def weights_as_inputs(graph: bytes) -> bytes:
    """What to append to a graph, so that its 8-bit weights are read where they lie in their file.

    They become inputs with defaults, which ONNX Runtime does not repack as it does constants.
    Two protocol buffers that are joined read as one, with the fields of both.
    """
    inputs = [
        helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in onnx.load_from_string(graph).graph.initializer
        if tensor.data_type == onnx.TensorProto.INT8
    ]
    return onnx.ModelProto(graph=onnx.GraphProto(input=inputs)).SerializeToString()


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

    def __add__(self, other: "Value | np.generic") -> "Value":
        return self.graph.node("Add", self, other)

    def __mul__(self, other: "Value") -> "Value":
        return self.graph.node("Mul", self, other)

    def __matmul__(self, other: "Value") -> "Value":
        return self.graph.node("MatMul", self, other)


class Graph:
    """`Operations` that are recorded, not run."""

    def __init__(
        self, weights: Callable[[str], Any], int8: bool, file: BinaryIO, file_name: str
    ) -> None:
        self.weights, self.int8, self.file, self.file_name = weights, int8, file, file_name
        self.proto = onnx.GraphProto(name="encoder")
        self._distances: Value | None = None
        self.positions = self.input("positions", np.int64)

    def input(self, name: str, dtype: type) -> Value:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return Value(self, name)

    def output(self, name: str, value: Value) -> None:
        self.proto.node.append(helper.make_node("Identity", [value.name], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Each input is a `Value`, None for an optional one, or a NumPy constant."""
        names = ["" if each is None else self._value(each).name for each in inputs]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        output = f"n{len(self.proto.node)}"
        self.proto.node.append(
            helper.make_node(operator, names, [output], domain=domain, **attributes)
        )
        return Value(self, output)

    def serialise(self) -> bytes:
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(self.proto, opset_imports=versions, ir_version=8)
        return model.SerializeToString()

    def constant(self, name: str) -> Value:
        return self._value(self.weights(name))

    def activate(self, inputs: Value, activation: Activation) -> Value:
        if activation == "swish":
            return self.node("QuickGelu", inputs, alpha=1.0)
        return self.node(activation.capitalize(), inputs)

    def norm(self, inputs: Value, name: str) -> Value:
        return self.node("LayerNormalization", inputs, *self._affine(name))

    def linear(self, inputs: Value, name: str, exact: bool = False) -> Value:
        weight, bias = self._affine(name)
        if self.int8 and not exact:
            integers, scales = quantise(weight)
            return self.node("DynamicQuantizeMatMul", inputs, integers.T, scales, None, bias)
        product = self.node("MatMul", inputs, weight.T)
        return product if bias is None else self.node("Add", product, bias)

    def linear_after(self, activation: Activation, inputs: Value, name: str) -> Value:
        """In 8 bits each frame gets its own scale, as one for all would erase the ordinary ones."""
        active = self.activate(inputs, activation)
        if not self.int8:
            return self.linear(active, name)
        weight, bias = self._affine(name)
        integers, scales = quantise(weight)
        # Thousands of idle units are all just below 0, and rounding them all up would add up. Each
        # gets a fixed offset, which the bias takes out again, so that their errors cancel.
        offsets = (np.arange(weight.shape[1]) * _GOLDEN_RATIO % 1 * _DITHER).astype(np.float32)
        active = self.node("Add", active, offsets)
        bias = (0 if bias is None else bias) - integers @ offsets * scales
        top = self.node("GlobalMaxPool", active)  # over the last axis, quicker than ReduceMax
        top = self.node("Max", top, np.float32(_LEAST_TOPS[activation]))
        step = self.node("Div", top, np.float32(255 - _ZERO))
        steps = self.node("Reshape", step, np.array([-1], np.int64))
        zeros = self.node("Expand", np.uint8(_ZERO), self.node("Shape", steps))
        rounded = self.node("QuantizeLinear", active, steps, zeros, axis=1)
        product = self.node(
            "MatMulIntegerToFloat", rounded, integers.T, np.float32(1), scales, np.uint8(_ZERO)
        )
        return self.node("Add", product * step, bias)

    def split(self, inputs: Value, count: int) -> list[Value]:
        names = [f"n{len(self.proto.node)}.{part}" for part in range(count)]
        self.proto.node.append(helper.make_node("Split", [inputs.name], names, axis=2))
        return [Value(self, name) for name in names]

    def convolve(self, inputs: Value, name: str, stride: int) -> Value:
        return self.node("Conv", inputs, *self._affine(name), strides=[stride], pads=[1, 1])

    def causal_depthwise(self, inputs: Value, name: str) -> Value:
        channels, _, taps = (weight := self.weights(name)).shape
        rows = self.node("Transpose", inputs, perm=[0, 2, 1])
        mixed = self.node("Conv", rows, weight, group=channels, pads=[taps - 1, 0])
        return self.node("Transpose", mixed, perm=[0, 2, 1])

    def add_positions(self, inputs: Value, name: str) -> Value:
        frames = self.node("Transpose", inputs, perm=[0, 2, 1])
        embedded = self.node("Gather", self.constant(name), self.positions)
        return self.node("Gather", frames, self.positions, axis=1) + embedded

    def distance_scores(
        self, queries: Value, name: str, heads: int, left: int, right: int
    ) -> Value:
        if self._distances is None:  # the same in every layer
            keys = self.node("Cast", self.positions, to=onnx.TensorProto.INT32)
            apart = self.node("Sub", keys, self.node("Unsqueeze", keys, np.ones(1, np.int64)))
            columns = self.node("Clip", apart, np.int32(-left), np.int32(right)) + np.int32(left)
            self._distances = self.node("Expand", columns, np.array([1, heads, 1, 1], np.int64))
        by_head = self.node("Reshape", queries, np.array([0, 0, heads, -1], np.int64))
        scores = self.node("Transpose", by_head @ self.constant(name), perm=[0, 2, 1, 3])
        return self.node("GatherElements", scores, self._distances, axis=3)

    def attend(
        self, queries: Value, keys: Value, values: Value, heads: int, bias: Value | None = None
    ) -> Value:
        optional = [] if bias is None else [None, None, bias]
        return self.node("MultiHeadAttention", queries, keys, values, *optional, num_heads=heads)

    def pool(self, layer: int, **sources: Value) -> None:
        """Each statistic is told which frames to pool, so one graph serves whichever are wanted."""
        for statistic, (source, how) in STATISTICS.items():
            if source not in sources:
                continue
            name = pooled_name(statistic, layer)
            frames = self.input(f"{name}.frames", np.int64)
            shares, rows = (
                self._shares(frames),
                self.node("Gather", sources[source], frames, axis=1),
            )
            if how == "peaks":
                rows = self.node("ReduceMax", rows, axes=[2], keepdims=0)
            result = shares @ rows
            if how == "deviation":
                variance = self.node("Sub", shares @ (rows * rows), result * result)
                result = self.node("Sqrt", self.node("Relu", variance))
            self.output(name, result)

    def _shares(self, rows: Value) -> Value:
        """(1, rows) equal weights. A product with them is twenty times as fast as ReduceMean."""
        count = self.node("Shape", rows, end=1)
        share = self.node("Reciprocal", self.node("Cast", count, to=onnx.TensorProto.FLOAT))
        return self.node("Expand", share, self.node("Concat", np.ones(1, np.int64), count, axis=0))

    def _affine(self, name: str) -> tuple[Array, Any]:
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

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
