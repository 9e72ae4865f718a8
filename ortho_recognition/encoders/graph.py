"""Build an ONNX graph straight from a safetensors file, so that serving needs no PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

from ortho_recognition.arrays import Array
from ortho_recognition.encoders.network import Network
from ortho_recognition.errors import InputError


class Graph:
    """Its one input, "images", is uint8 (N, channels, height, width)."""

    def __init__(self, weights: Path, channels: int) -> None:
        try:
            self._weights = safe_open(weights, framework="numpy")
        except (SafetensorError, OSError) as error:
            raise InputError(f"{weights} is not a safetensors file: {error}") from error
        self._path, self._channels = weights, channels
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._weights.metadata() or {})

    def normalised_input(self, mean: Array, deviation: Array) -> str:
        """Broadcasting against a mean of three channels turns a grey image into a colour one."""
        return self.node(
            "Mul", self.node("Sub", self.node("Cast", "images", to=TensorProto.FLOAT), mean), 1 / deviation
        )

    def linear(self, x: str, name: str) -> str:
        return self.node("Gemm", x, self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"), transB=1)

    def halved(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])

    def conv(self, x: str, name: str, batch_norm: str | None = None, stride: int = 1) -> str:
        kernel = self._tensor(f"{name}.weight")
        if batch_norm is None:
            bias = self._tensor(f"{name}.bias")
        else:
            gain = self._tensor(f"{batch_norm}.weight") / np.sqrt(self._tensor(f"{batch_norm}.running_var") + 1e-5)
            bias = self._tensor(f"{batch_norm}.bias") - gain * self._tensor(f"{batch_norm}.running_mean")
            kernel = kernel * gain[:, None, None, None]
        groups = len(kernel) if name.endswith("_dw") else 1
        return self.node("Conv", x, kernel, bias, strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4, group=groups)

    def relu6(self, x: str) -> str:
        return self.node("Clip", x, np.array(0), np.array(6))

    def pooled(self, x: str) -> str:
        return self.node("Flatten", self.node("GlobalAveragePool", x))

    def network(self, output: str) -> Network:
        graph = helper.make_graph(
            self._nodes,
            "backbone",
            [helper.make_tensor_value_info("images", TensorProto.UINT8, ["batch", self._channels, "height", "width"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return Network(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value.astype(np.float32), name))
        return name

    def _tensor(self, name: str) -> Array:
        try:
            return np.asarray(self._weights.get_tensor(name), np.float32)
        except SafetensorError as error:
            raise InputError(f"{self._path} holds the weights of another network: it lacks {name}") from error
