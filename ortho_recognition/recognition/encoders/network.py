"""Batched inference on ONNX Runtime."""

import os

import numpy as np
import onnxruntime

from ortho_recognition.core.arrays import Array

# Larger batches fall out of the CPU's cache and run slower.
PIXELS_PER_BATCH = 4 * 128 * 128


class Network:
    """A serialised ONNX model with one input and one output, both batched along their first axis."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or min(len(os.sched_getaffinity(0)), 4))
        # A spinning thread would take the core that perception runs on.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, images: Array) -> Array:
        """Run on (N, channels, height, width) images."""
        step = max(PIXELS_PER_BATCH // (images.shape[2] * images.shape[3]), 1)
        batches = (np.ascontiguousarray(images[start : start + step]) for start in range(0, len(images), step))
        return np.concatenate([self._session.run(None, {self._input: batch})[0] for batch in batches])
