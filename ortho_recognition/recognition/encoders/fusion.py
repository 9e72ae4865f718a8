"""The default encoder: shape, metric size, colour and a picture, whichever an object has."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.weight_files import fingerprint
from ortho_recognition.recognition.encoders import shape
from ortho_recognition.recognition.encoders.backbones import mobilenet
from ortho_recognition.recognition.views.object_frame import align
from ortho_recognition.recognition.views.projection import draw_views
from ortho_recognition.runtime.threads import one_blas_thread

IMAGE_SIZE = 64
STAGES, CHANNELS = 5, 96  # MobileNetV2's middle layers suit small, plain images better than its last
HUES, GREYS = 12, 4
# The squared distance between two rows is the sum over their parts. A part that an object lacks is NaN.
SHAPE = slice(0, shape.SHAPE_LENGTH + 3 * CHANNELS)
SIZE = slice(SHAPE.stop, SHAPE.stop + 3)
COLOR = slice(SIZE.stop, SIZE.stop + HUES + GREYS)
PICTURE = slice(COLOR.stop, COLOR.stop + CHANNELS)
VIEWS_WEIGHT, COLOR_WEIGHT, PICTURE_WEIGHT = 0.9, 0.4, 0.45
SIZE_WEIGHTS = np.array([0.9, 0.47, 0.87])  # on the logarithms of length, width and height
SIZE_NOISE = 0.01  # metres


class FusionEncoder:
    def __init__(self, weights: Path) -> None:
        self.key = f"fusion2 {fingerprint(weights)}"
        self._on_views, self._on_pictures = mobilenet(weights, 1, STAGES), mobilenet(weights, 3, STAGES)

    @one_blas_thread
    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        features = np.full((len(clouds), PICTURE.stop), np.nan, np.float32)
        views, pictures = [], {}
        for row, cloud in enumerate(clouds):
            aligned = align(cloud)
            views.append(draw_views(aligned.points, IMAGE_SIZE))
            features[row, : shape.SHAPE_LENGTH] = shape.describe_shape(aligned.points)
            if cloud.metric:
                length_first = np.append(np.sort(aligned.size[:2])[::-1], aligned.size[2])
                features[row, SIZE] = SIZE_WEIGHTS * np.log(length_first + SIZE_NOISE)
            if cloud.colors is not None:
                features[row, COLOR] = COLOR_WEIGHT * _color_histogram(cloud.colors)
            if cloud.crop is not None and cloud.mask is not None:
                pictures[row] = _on_grey(cloud.crop, cloud.mask)
        seen = self._on_views(np.concatenate(views)[:, None]).mean(axis=(2, 3))
        features[:, shape.SHAPE_LENGTH : SHAPE.stop] = VIEWS_WEIGHT * unit(seen.reshape(len(clouds), -1))
        if pictures:
            looks = self._on_pictures(np.stack(list(pictures.values()))).mean(axis=(2, 3))
            features[list(pictures), PICTURE] = PICTURE_WEIGHT * unit(looks)
        return features


def without(features: Array, parts: Sequence[str]) -> Array:
    """As if no object had these of "shape", "size" and "color". For ablations."""
    features = features.copy()
    for part in parts:
        features[:, {"shape": SHAPE, "size": SIZE, "color": slice(COLOR.start, None)}[part]] = (
            0 if part == "shape" else np.nan
        )
    return features


@cache
def shape_symmetries() -> Array:
    """(8, length of SHAPE) permutations. A quarter turn swaps the front view's features with the side view's."""
    views = shape.SHAPE_LENGTH + np.arange(3 * CHANNELS).reshape(3, CHANNELS)
    return np.hstack([shape.symmetries(), [views.ravel()] * 4 + [views[[0, 2, 1]].ravel()] * 4])


def _color_histogram(colors: Array) -> Array:
    """Square roots of the shares of each hue and each grey. Hue holds up under changing light."""
    hue, saturation, value = cv2.cvtColor(colors[None], cv2.COLOR_RGB2HSV_FULL)[0].T.astype(np.float32) / 256
    # The hue of a pale or a dark pixel is noise.
    vivid = np.clip((saturation - 0.12) / 0.25, 0, 1) * np.clip(value / 0.25, 0, 1)
    shares = [_soft_counts(hue * HUES, vivid, HUES), _soft_counts(value * (GREYS - 1), 1 - vivid, GREYS)]
    return np.sqrt(np.concatenate(shares) / len(colors))


def _soft_counts(places: Array, weights: Array, bins: int) -> Array:
    lower = places.astype(int)
    upper_share = (places - lower) * weights
    return np.bincount(lower, weights - upper_share, bins) + np.bincount((lower + 1) % bins, upper_share, bins)


def _on_grey(crop: Array, mask: Array) -> Array:
    """Channels first, without the table behind the object."""
    kept = cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8))[..., None]
    picture = np.where(kept, crop, np.uint8(128))
    return cv2.resize(picture, (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
