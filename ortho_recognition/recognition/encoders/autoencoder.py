"""The encoder half of a trained autoencoder, for serving."""

from pathlib import Path

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.encoders.graph import Graph
from ortho_recognition.recognition.model_settings import AutoencoderSettings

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
        graph = Graph(weights, channels=1)
        try:
            about = graph.metadata
            self.settings = AutoencoderSettings(int(about["latent_size"]), int(about["view_size"]), about["cleaning"])
            dense = about["model"] == "dense_ae"
        except (KeyError, ValueError) as error:
            raise InputError(f"{weights} is not an autoencoder from `ortho train`: {error}") from error
        x = graph.normalised_input(np.array(0.0), np.array(255.0))
        if dense:
            x = graph.node("Flatten", x)
            for layer in range(len(DENSE_WIDTHS)):
                x = graph.node("LeakyRelu", graph.linear(x, f"encoder.{2 * layer + 1}"))
        else:
            for layer in range(len(CONV_FILTERS)):
                x = graph.node("LeakyRelu", graph.halved(graph.conv(x, f"encoder.{3 * layer}")))
            x = graph.node("Flatten", x)
        self._network = graph.network(graph.linear(x, "code"))

    def __call__(self, views: Array) -> Array:
        return self._network(prepared(views, self.settings))
