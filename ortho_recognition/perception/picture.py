"""A frame as a person sees it, with its objects outlined and named."""

from collections.abc import Sequence

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.perceiver import TrackedObject
from ortho_recognition.perception.scene import Segment

NAMED, UNKNOWN = (60, 220, 120), (255, 180, 40)
PALETTE = np.random.default_rng(1).integers(50, 255, (256, 3)).astype(np.uint8)


def backdrop(frame: Frame) -> Array:
    """The frame's RGB image or, without colour, its depth in grey. Grid cells are `image_scale` pixels apart."""
    if frame.image is not None:
        return frame.image
    depth = frame.grid[..., 2] if frame.grid.size else np.zeros((1, 1))
    grey = np.where(depth > 0, 255 / (1 + 0.5 * depth * depth), 0).astype(np.uint8)
    return cv2.cvtColor(cv2.resize(grey, None, fx=frame.image_scale, fy=frame.image_scale), cv2.COLOR_GRAY2RGB)


def outline(segment: Segment) -> Array:
    """(N, 2) pixels of the backdrop, around the object."""
    rows, columns = np.divmod(segment.cells, segment.frame.grid.shape[1])
    corner = np.array([columns.min(), rows.min()]) - 3
    mask = np.zeros((rows.max() - corner[1] + 4, columns.max() - corner[0] + 4), np.uint8)
    mask[rows - corner[1], columns - corner[0]] = 1
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    pieces = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    around = pieces[0] if len(pieces) == 1 else cv2.convexHull(np.concatenate(pieces))
    return (cv2.approxPolyDP(around, 0.8, closed=True)[:, 0] + corner) * segment.frame.image_scale


def labelled_picture(frame: Frame, objects: Sequence[TrackedObject]) -> Array:
    picture = backdrop(frame).copy()
    for obj in objects:
        corners, color = outline(obj.segment).astype(np.int32), NAMED if obj.category else UNKNOWN
        cv2.polylines(picture, [corners], True, color, 2, cv2.LINE_AA)
        text = f"{obj.id} {obj.category} {obj.confidence:.2f}" if obj.category else f"{obj.id} unknown"
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        x = max(min(int(corners[:, 0].mean()) - width // 2, picture.shape[1] - width), 0)
        y = max(int(corners[:, 1].min()) - 8, height + 3)
        cv2.rectangle(picture, (x - 2, y - height - 3), (x + width + 2, y + 4), (20, 20, 20), cv2.FILLED)
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, color, 1, cv2.LINE_AA)
    return picture


def tinted(colors: Array, labels: Array) -> Array:
    """An image with each labelled instance in a colour of its own."""
    return np.where(labels[..., None] > 0, PALETTE[labels.astype(np.uint8)] // 4 * 3 + colors // 4, colors // 2)
