"""The default encoder: shape, size, colour and a picture, whichever an object has."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.weight_files import DINOV2, MOBILENET, fingerprint, pretrained_file
from ortho_recognition.recognition.encoders import form, looks, shape
from ortho_recognition.recognition.encoders.backbones import mobilenet
from ortho_recognition.recognition.encoders.network import Network
from ortho_recognition.recognition.views.object_frame import align
from ortho_recognition.recognition.views.projection import draw_views
from ortho_recognition.runtime.threads import one_blas_thread

VIEW_SIZE = 64
STAGES, CHANNELS = 5, 96  # MobileNetV2's middle layers suit small, plain images better than its last
VIEWS_WEIGHT = 0.9
BOX_WEIGHTS = np.array([0.9, 0.47, 0.87])  # on the logarithms of length, width and height
LEAST_PIXELS = 20  # of a picture that says more than the points' own colours
SIZE_NOISE = 0.01  # metres

# A row of features is these parts, then the flags. A part that an object lacks is NaN.
LENGTHS = {
    "shape": shape.SHAPE_LENGTH + 3 * CHANNELS,  # as it stands
    "box": 3,  # as it stands
    "sides": 3,  # of the box, sorted
    "spans": form.SPANS_LENGTH,
    "form": form.FORM_LENGTH,
    "color": looks.COLOR_LENGTH,
    "picture": looks.PICTURE_LENGTH,
}
PARTS = {name: slice(end - LENGTHS[name], end) for name, end in zip(LENGTHS, accumulate(LENGTHS.values()), strict=True)}
SHAPE, BOX, SIDES, SPANS, FORM, COLOR, PICTURE = PARTS.values()
HAS_POINTS, HAS_UP, IS_METRIC, ROW_LENGTH = range(PICTURE.stop, PICTURE.stop + 4)
GROUPS = {"shape": (SHAPE, FORM), "size": (BOX, SIDES, SPANS), "color": (COLOR,), "picture": (PICTURE,)}


class FusionEncoder:
    """`nuisances` are as `looks.steadied` takes them."""

    takes_photos = True

    def __init__(self, weights: Path | None, nuisances: Array) -> None:
        for_views, for_pictures = pretrained_file(MOBILENET, weights), pretrained_file(DINOV2, weights)
        fingerprints = f"{fingerprint(for_views)} {fingerprint(for_pictures)}"
        self.key = f"fusion3 {fingerprints} {fingerprint(nuisances)}"
        self._on_views, self._on_pictures = _networks(for_views, for_pictures, fingerprints, os.getpid())
        self._nuisances = nuisances

    @one_blas_thread
    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        features = np.full((len(clouds), ROW_LENGTH), np.nan, np.float32)
        for row, cloud in zip(features, clouds, strict=True):
            has_points = not cloud.is_photo
            row[HAS_POINTS:] = has_points, cloud.up is not None, has_points and cloud.metric
            if has_points:
                self._describe_points(row, cloud)
            if (
                cloud.crop is not None
                and cloud.mask is not None
                and cloud.mask.sum() >= (LEAST_PIXELS if has_points else 1)
            ):
                row[COLOR] = looks.color_histogram(looks.inner_pixels(cloud.crop, cloud.mask))
                row[PICTURE] = looks.steadied(self._on_pictures(cloud.crop, cloud.mask), self._nuisances)
            elif cloud.colors is not None:
                row[COLOR] = looks.color_histogram(cloud.colors)
        # Half precision loses nothing that matters, and lets the memory keep them in half the space.
        return features.astype(np.float16).astype(np.float32)

    def _describe_points(self, row: Array, cloud: ObjectCloud) -> None:
        aligned = align(cloud)
        surface = shape.surface_of(aligned.points)
        seen = self._on_views(draw_views(aligned.points, VIEW_SIZE)[:, None]).mean(axis=(2, 3))
        row[SHAPE] = np.append(shape.describe_shape(aligned.points, surface), VIEWS_WEIGHT * unit(seen.ravel()))
        row[FORM] = form.describe_form(surface.points, surface.normals)
        if cloud.metric:
            length_first = np.append(np.sort(aligned.size[:2])[::-1], aligned.size[2])
            row[BOX] = BOX_WEIGHTS * np.log(length_first + SIZE_NOISE)
            row[SIDES] = np.log(np.sort(aligned.size) + SIZE_NOISE)
            row[SPANS] = np.log(form.spans(cloud.points) + SIZE_NOISE)


@lru_cache(maxsize=1)
def _networks(
    for_views: Path, for_pictures: Path, _fingerprints: str, _pid: int
) -> tuple[Network, looks.PictureEncoder]:
    """They take most of the time to open a memory, so encoders share them. Their threads do not survive a fork."""
    return mobilenet(for_views, 1, STAGES), looks.PictureEncoder(for_pictures)


def without(features: Array, groups: Sequence[str]) -> Array:
    """As if these GROUPS had not been measured. The flags stay, so the objects are judged as before in all else."""
    features = features.copy()
    for part in (part for group in groups for part in GROUPS[group]):
        features[..., part] = np.nan
    return features


@cache
def shape_symmetries() -> Array:
    """(8, length of SHAPE) permutations. A quarter turn swaps the front view's features with the side view's."""
    views = shape.SHAPE_LENGTH + np.arange(3 * CHANNELS).reshape(3, CHANNELS)
    return np.hstack([shape.symmetries(), [views.ravel()] * 4 + [views[[0, 2, 1]].ravel()] * 4])
