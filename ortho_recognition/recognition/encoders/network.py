"""Inference on ONNX Runtime, from models that are built once and kept in the user's cache directory."""

import inspect
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
import platformdirs

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.weight_files import fingerprint

# Larger batches fall out of the CPU's cache and run slower.
PIXELS_PER_BATCH = 4 * 128 * 128
CHECKSUM_BYTES = 4


class Network:
    """`build(graph, *options)` adds the network's nodes to a graph over `weights`, and returns its output."""

    def __init__(self, weights: Path, build: Callable[..., str], *options: int | str | None) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or min(len(os.sched_getaffinity(0)), 4))
        # A spinning thread would take the core that perception runs on.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        settings.add_session_config_entry("session.x64quantprecision", "1")  # see graph.LARGEST_FINE
        settings.log_severity_level = 3
        model = _cached_model(weights, build, options)
        self._session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])

    def run(self, **inputs: Array) -> Array:
        return self._session.run(None, inputs)[0]

    def __call__(self, images: Array) -> Array:
        """Run on (N, channels, height, width) images."""
        step = max(PIXELS_PER_BATCH // (images.shape[2] * images.shape[3]), 1)
        batches = (np.ascontiguousarray(images[start : start + step]) for start in range(0, len(images), step))
        return np.concatenate([self.run(images=batch) for batch in batches])


def _cached_model(weights: Path, build: Callable[..., str], options: tuple[int | str | None, ...]) -> bytes:
    """The file's name follows from the weights and from the code that builds it, so it is never stale."""
    code = Path(inspect.getfile(build)).read_bytes() + Path(__file__).with_name("graph.py").read_bytes()
    name = f"{build.__name__.strip('_')}-{fingerprint(weights)}-{zlib.crc32(code + repr(options).encode()):08x}"
    file = platformdirs.user_cache_path("ortho_recognition") / "networks" / name
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(CHECKSUM_BYTES) == _checksum(model := stream.read()):
            return model

    from ortho_recognition.recognition.encoders.graph import Graph

    graph = Graph(weights)
    model = graph.serialised(build(graph, *options))
    with suppress(OSError):  # a read-only home only makes each start slower
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_checksum(model) + model)
    return model


def _checksum(model: bytes) -> bytes:
    return zlib.crc32(model).to_bytes(CHECKSUM_BYTES)
