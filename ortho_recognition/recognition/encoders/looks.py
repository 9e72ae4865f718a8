"""How an object looks: its colours, and what DINOv2 sees in its picture."""

from pathlib import Path

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.recognition.encoders.dinov2 import WIDTH, Dinov2

PICTURE_LENGTH = 2 * WIDTH
NEARLY_UPRIGHT = 10.0  # degrees
# The histogram's bins, and their blur: lightness, then green to red and blue to yellow.
COLOR_BINS = ((np.linspace(0.15, 0.85, 3), 0.25), (np.linspace(-1.5, 2, 8), 0.3), (np.linspace(-1.5, 2, 8), 0.3))
COLOR_LENGTH = 3 * 8 * 8
COLOR_SAMPLES = 1000


class PictureEncoder:
    """DINOv2's tokens for an object as it is pictured, plus those with its long side upright.

    The second look is much the same however the object lies.
    """

    def __init__(self, weights: Path) -> None:
        self._network = Dinov2(weights)

    def __call__(self, crop: Array, mask: Array) -> Array:
        whole = without_holes(mask)
        tokens = unit(self._network(crop, whole))
        if abs(lean := _lean(whole)) > NEARLY_UPRIGHT:
            tokens += unit(self._network(*turned(crop, whole, lean)))
        return unit(tokens.ravel())


def steadied(picture: Array, nuisances: Array) -> Array:
    """Shrink the directions in which one object's features vary with the view and the light.

    Each row of `nuisances` is such a direction. Its squared length is the share to take away.
    """
    return unit(picture - (nuisances @ picture) @ nuisances)


def without_holes(mask: Array) -> Array:
    """Depth misses dark print, glints and a bowl's floor, but the picture shows them."""
    side = max(mask.shape) // 8 | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    closed = cv2.morphologyEx(np.pad(mask, side).astype(np.uint8), cv2.MORPH_CLOSE, disc)
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED)[side:-side, side:-side] > 0


def turned(crop: Array, mask: Array, degrees: float) -> tuple[Array, Array]:
    """Anticlockwise, on a canvas that holds all of it."""
    height, width = mask.shape
    side = int(np.hypot(height, width)) + 2
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turn[:, 2] += (side - width) / 2, (side - height) / 2
    shown = cv2.warpAffine(mask.astype(np.float32), turn, (side, side))
    return cv2.warpAffine(crop, turn, (side, side), borderMode=cv2.BORDER_REPLICATE), shown >= shown.max() / 2


def inner_pixels(crop: Array, mask: Array) -> Array:
    """(N, 3), without the rim, where colour that is a little off the depth shows the table."""
    side = 2 * max(max(mask.shape) // 20, 1) + 1
    inner = cv2.erode(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0
    return crop[inner if inner.sum() > 0.3 * mask.sum() else mask]


def color_histogram(colors: Array) -> Array:
    """From (N, 3) RGB: square roots of the shares of each colour. Chroma is over lightness, so shade changes little."""
    lab = cv2.cvtColor(colors[None, :: len(colors) // COLOR_SAMPLES + 1] / np.float32(255), cv2.COLOR_RGB2Lab)[0]
    places = (lab[:, 0] / 100, *np.arcsinh(4 * lab[:, 1:] / (lab[:, :1] + 25)).T)
    lightness, red, yellow = (_shares(place, *bins) for place, bins in zip(places, COLOR_BINS, strict=True))
    return unit(np.sqrt(lightness.T @ (red[:, :, None] * yellow[:, None]).reshape(len(lab), -1)).ravel())


def _shares(places: Array, centres: Array, blur: float) -> Array:
    weights = np.exp(-0.5 * np.square((places[:, None] - centres) / blur))
    return weights / weights.sum(axis=1, keepdims=True)


def _lean(mask: Array) -> float:
    """The smaller turn, in degrees, that sets the mask's long side upright."""
    moments = cv2.moments(mask.astype(np.uint8))
    angle = float(np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]))) / 2
    return angle - (90 if angle > 0 else -90)
