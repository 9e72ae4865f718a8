"""The encoder half of a trained autoencoder, for serving."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.weight_files import open_weights
from ortho_recognition.recognition.encoders.network import Network
from ortho_recognition.recognition.model_settings import AutoencoderSettings

if TYPE_CHECKING:
    from ortho_recognition.recognition.encoders.graph import Graph

MORPHOLOGY = {"erosion": cv2.MORPH_ERODE, "opening": cv2.MORPH_OPEN}
DENSE_WIDTHS = (16, 8, 4, 2)  # times the latent size
CONV_FILTERS = (16, 8, 8)


def prepared(views: Array, settings: AutoencoderSettings) -> Array:
    """(N, 1, H, W) views as the network takes them: cleaned, then at its own size."""
    kernel, size = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), (settings.view_size, settings.view_size)
    cleaned = (cv2.morphologyEx(view[0], MORPHOLOGY[settings.cleaning], kernel) for view in views)
    return np.stack([cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in cleaned])[:, None]


class LatentNetwork:
    """From (N, 1, H, W) uint8 views to their codes; for the variational autoencoder, to their means."""

    def __init__(self, weights: Path) -> None:
        about = open_weights(weights).metadata() or {}
        try:
            self.settings = AutoencoderSettings(int(about["latent_size"]), int(about["view_size"]), about["cleaning"])
            dense = about["model"] == "dense_ae"
        except (KeyError, ValueError) as error:
            raise InputError(f"{weights} is not an autoencoder from `ortho train`: {error}") from error
        self._network = Network(weights, _dense if dense else _convolutional)

    def __call__(self, views: Array) -> Array:
        return self._network(prepared(views, self.settings))


def _dense(graph: "Graph") -> str:
    x = graph.node("Flatten", graph.images(1, np.array(0.0), np.array(255.0)))
    for layer in range(len(DENSE_WIDTHS)):
        x = graph.node("LeakyRelu", graph.linear(x, f"encoder.{2 * layer + 1}"))
    return graph.linear(x, "code")


def _convolutional(graph: "Graph") -> str:
    x = graph.images(1, np.array(0.0), np.array(255.0))
    for layer in range(len(CONV_FILTERS)):
        x = graph.node("LeakyRelu", graph.halved(graph.conv(x, f"encoder.{3 * layer}")))
    return graph.linear(graph.node("Flatten", x), "code")
