"""Teach a robot new objects by showing them. Metres, RGB as uint8; no ROS needed."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ortho_recognition.core.answer import Answer
    from ortho_recognition.core.cloud import ObjectCloud
    from ortho_recognition.core.errors import OrthoError
    from ortho_recognition.core.photo import Photo
    from ortho_recognition.perception.frame import Frame
    from ortho_recognition.perception.segmenter import Segmenter
    from ortho_recognition.pipeline import Pipeline
    from ortho_recognition.recognition.learners.base import Learner
    from ortho_recognition.recognition.models import Model
    from ortho_recognition.recognition.recognizer import Recognizer

# A checkout that shadows a colcon install must still find the generated msg and srv packages.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Frame",
    "Learner",
    "Model",
    "ObjectCloud",
    "OrthoError",
    "Photo",
    "Pipeline",
    "Recognizer",
    "Segmenter",
]

_HOMES = {
    "Answer": "core.answer",
    "Frame": "perception.frame",
    "Learner": "recognition.learners.base",
    "Model": "recognition.models",
    "ObjectCloud": "core.cloud",
    "OrthoError": "core.errors",
    "Photo": "core.photo",
    "Pipeline": "pipeline",
    "Recognizer": "recognition.recognizer",
    "Segmenter": "perception.segmenter",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that a client that only wants the message types does not load Numba or ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
