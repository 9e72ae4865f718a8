"""Build an ONNX graph from a safetensors file, so that serving needs no PyTorch.

Importing onnx takes most of a second, so this module is only loaded when a model is not yet in the disk cache.
"""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from safetensors import SafetensorError

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.weight_files import open_weights

OPSETS = {"": 20, "com.microsoft": 1}
# Seven bits, since a processor without VNNI saturates when it sums products of eight.
LARGEST_QUANTISED = 63
LARGEST_FINE = 127  # on such a processor, `Network` has these run by a kernel that does not saturate
NORM_EPSILON = 1e-6


class Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Path) -> None:
        self._path, self._weights = weights, open_weights(weights)
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, kind: type, shape: list[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape))
        return name

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output := f"node{len(self._nodes)}"], **attributes))
        return output

    def as_floats(self, x: str) -> str:
        return self.node("Cast", x, to=TensorProto.FLOAT)

    def images(self, channels: int, mean: Array, deviation: Array) -> str:
        """A uint8 (N, channels, height, width) input, normalised. A mean of three channels turns grey into colour."""
        given = self.input("images", np.uint8, ["batch", channels, "height", "width"])
        return self.node("Mul", self.node("Sub", self.as_floats(given), mean), 1 / deviation)

    def linear(self, x: str, name: str) -> str:
        return self.node("Gemm", x, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"), transB=1)

    def quantised_linear(self, x: str, weight: Array, bias: Array, largest: int = LARGEST_QUANTISED) -> str:
        """x @ weight.T + bias, in integers. The input's scale is taken anew at each run, from all of its rows."""
        scales = np.abs(weight).max(axis=1) / largest + 1e-12
        integers, zeros = np.round(weight.T / scales).astype(np.int8), np.zeros(len(weight), np.int8)
        return self.node("DynamicQuantizeMatMul", x, integers, scales, zeros, bias, domain="com.microsoft")

    def fine_linear(self, x: str, weight: Array, bias: Array) -> str:
        """As `quantised_linear`, with all eight bits and a scale for each row, for networks with a few huge rows."""
        sizes = self.node("ReduceMax", self.node("Abs", x), np.array([1]))
        product = self.quantised_linear(self.node("Div", x, sizes), weight, np.zeros_like(bias), LARGEST_FINE)
        return self.node("Add", self.node("Mul", product, sizes), bias)

    def normalised(self, x: str, norm: str) -> str:
        gains, shifts = self.tensor(f"{norm}.weight"), self.tensor(f"{norm}.bias")
        return self.node("LayerNormalization", x, gains, shifts, epsilon=NORM_EPSILON)

    def normalised_linear(self, x: str, norm: str, *linears: str, fine: bool = False) -> str:
        """A layer norm, and then the linear layers side by side.

        The norm's gains are folded into the weights, since a few large ones would take up the integers' whole range.
        """
        weight, bias = (
            np.concatenate([self.tensor(f"{name}.{part}") for name in linears]) for part in ("weight", "bias")
        )
        plain = self.node("LayerNormalization", x, np.ones(weight.shape[1]), epsilon=NORM_EPSILON)
        folded = weight * self.tensor(f"{norm}.weight"), bias + weight @ self.tensor(f"{norm}.bias")
        return (self.fine_linear if fine else self.quantised_linear)(plain, *folded)

    def attention(self, packed: str, width: int, heads: int) -> str:
        """From (N, 3 * width), the queries, keys and values side by side, to (N, width)."""
        by_head = self.node("Reshape", packed, np.array([-1, 3, heads, width // heads]))
        query, key, value = (
            self.node("Transpose", self.node("Gather", by_head, np.array(part), axis=1), perm=order)
            for part, order in enumerate(([1, 0, 2], [1, 2, 0], [1, 0, 2]))
        )
        scores = self.node("Mul", self.node("MatMul", query, key), np.array((width / heads) ** -0.5))
        mixed = self.node("MatMul", self.node("Softmax", scores), value)
        return self.node("Reshape", self.node("Transpose", mixed, perm=[1, 0, 2]), np.array([-1, width]))

    def positions(self, table: Array) -> str:
        """A (rows, columns, width) table, read at the input `places`: each patch's centre, x and y from -1 to 1."""
        places = self.input("places", np.float32, [1, 1, "patches", 2])
        sampled = self.node("GridSample", table.transpose(2, 0, 1)[None], places, padding_mode="border")
        return self.node("Transpose", self.node("Reshape", sampled, np.array([table.shape[2], -1])))

    def looked_up(self, table: Array, rows: str) -> str:
        """The table is kept at half precision."""
        halves = self.node("Constant", value=numpy_helper.from_array(table.astype(np.float16)))
        return self.as_floats(self.node("Gather", halves, rows))

    def halved(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])

    def conv(self, x: str, name: str, batch_norm: str | None = None, stride: int = 1) -> str:
        kernel = self.tensor(f"{name}.weight")
        if batch_norm is None:
            bias = self.tensor(f"{name}.bias")
        else:
            gain = self.tensor(f"{batch_norm}.weight") / np.sqrt(self.tensor(f"{batch_norm}.running_var") + 1e-5)
            bias = self.tensor(f"{batch_norm}.bias") - gain * self.tensor(f"{batch_norm}.running_mean")
            kernel = kernel * gain[:, None, None, None]
        groups = len(kernel) if name.endswith("_dw") else 1
        return self.node("Conv", x, kernel, bias, strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4, group=groups)

    def relu6(self, x: str) -> str:
        return self.node("Clip", x, np.array(0.0), np.array(6.0))

    def pooled(self, x: str) -> str:
        return self.node("Flatten", self.node("GlobalAveragePool", x))

    def tensor(self, name: str) -> Array:
        try:
            return np.asarray(self._weights.get_tensor(name), np.float32)
        except SafetensorError as error:
            raise InputError(f"{self._path} holds the weights of another network: it lacks {name}") from error

    def serialised(self, output: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", self._inputs, outputs, self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _constant(self, value: Array) -> str:
        stored = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(stored, name := f"constant{len(self._constants)}"))
        return name
