"""Build an ONNX graph straight from a safetensors file, so that serving needs no PyTorch."""

import runpy
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.encoders.network import Network

# Only the format's schema. Importing the onnx package around it would add most of a second to every start.
onnx = SimpleNamespace(**runpy.run_path(str(metadata.distribution("onnx").locate_file("onnx/onnx_ml_pb2.py"))))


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

    def node(self, operator: str, *inputs: str | Array, **attributes: int | list[int]) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self._nodes)}"
        listed = [
            {"name": name, "type": "INTS", "ints": value}
            if isinstance(value, list)
            else {"name": name, "type": "INT", "i": value}
            for name, value in attributes.items()
        ]
        self._nodes.append(onnx.NodeProto(op_type=operator, input=names, output=[output], attribute=listed))
        return output

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._weights.metadata() or {})

    def normalised_input(self, mean: Array, deviation: Array) -> str:
        """Broadcasting against a mean of three channels turns a grey image into a colour one."""
        return self.node(
            "Mul", self.node("Sub", self.node("Cast", "images", to=onnx.TensorProto.FLOAT), mean), 1 / deviation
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
        sides = [{"dim_param": "batch"}, {"dim_value": self._channels}, {"dim_param": "height"}, {"dim_param": "width"}]
        graph = onnx.GraphProto(
            name="backbone",
            node=self._nodes,
            initializer=self._constants,
            input=[
                {
                    "name": "images",
                    "type": {"tensor_type": {"elem_type": onnx.TensorProto.UINT8, "shape": {"dim": sides}}},
                }
            ],
            output=[{"name": output, "type": {"tensor_type": {"elem_type": onnx.TensorProto.FLOAT}}}],
        )
        model = onnx.ModelProto(graph=graph, opset_import=[{"version": 17}], ir_version=8)
        return Network(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(
            onnx.TensorProto(
                name=name, dims=value.shape, data_type=onnx.TensorProto.FLOAT, raw_data=value.astype("<f4").tobytes()
            )
        )
        return name

    def _tensor(self, name: str) -> Array:
        try:
            return np.asarray(self._weights.get_tensor(name), np.float32)
        except SafetensorError as error:
            raise InputError(f"{self._path} holds the weights of another network: it lacks {name}") from error
