"""A frame as a person sees it, with its objects outlined and named."""

from collections.abc import Sequence

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.lettering import lettering
from ortho_recognition.perception.perceiver import TrackedObject
from ortho_recognition.perception.scene import Segment

NAMED, UNKNOWN = (60, 220, 120), (255, 180, 40)
LABEL_GROUND = 20
SHIFTS = np.mgrid[-8:9, -14:15].reshape(2, -1).T  # places tried for a label, in quarters of its width and half heights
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


def patches(segment: Segment) -> Array:
    """(N, 4) rectangles that cover just the object's own pixels of the backdrop: left, top, width and height."""
    rows, columns = np.divmod(np.sort(segment.cells), segment.frame.grid.shape[1])
    starts = np.flatnonzero(np.r_[True, (np.diff(rows) > 0) | (np.diff(columns) > 1)])
    widths = np.diff(starts, append=len(rows))
    return np.column_stack([columns[starts], rows[starts], widths, np.ones_like(widths)]) * segment.frame.image_scale


def labelled_picture(frame: Frame, objects: Sequence[TrackedObject]) -> Array:
    picture = backdrop(frame).copy()
    outlines = [outline(obj.segment).astype(np.int32) for obj in objects]
    texts = [
        f"{obj.id} {obj.category} {obj.confidence:.2f}" if obj.category else f"{obj.id} unknown" for obj in objects
    ]
    colors = [NAMED if obj.category else UNKNOWN for obj in objects]
    tops = [
        corners[np.argmin(corners[:, 1] + np.abs(corners[:, 0] - corners[:, 0].mean()) / 2)] for corners in outlines
    ]
    inks = [lettering(text)[: picture.shape[0], : picture.shape[1]] for text in texts]
    boxes = label_boxes(tops, [(ink.shape[1], ink.shape[0]) for ink in inks], picture.shape[1], picture.shape[0])
    for corners, top, box, color in zip(outlines, tops, boxes, colors, strict=True):
        cv2.polylines(picture, [corners], True, color, 2, cv2.LINE_AA)
        if box is not None:
            cv2.line(picture, top.tolist(), np.clip(top, box[:2], box[2:]).tolist(), color, 1, cv2.LINE_AA)
    for ink, box, color in zip(inks, boxes, colors, strict=True):
        if box is not None:
            left, upper, right, lower = box.tolist()
            picture[upper:lower, left:right] = LABEL_GROUND + ink[..., None] * np.subtract(color, LABEL_GROUND)
    return picture


def label_boxes(tops: Sequence[Array], sizes: Sequence[tuple[int, int]], width: int, height: int) -> list[Array | None]:
    """Left, top, right and bottom of each label: as near above its object's top as it can be without covering another.

    None for a label that finds no room.
    """
    taken = np.zeros((0, 4), int)
    boxes: list[Array | None] = []
    for top, size in zip(tops, map(np.array, sizes), strict=True):
        wanted = top - (size[0] // 2, size[1] + 4)
        corners = np.clip(wanted + SHIFTS * (size[0] // 4, size[1] // 2 + 1), 0, np.maximum((width, height) - size, 0))
        places = np.hstack([corners, corners + size])
        along_axes = (places[:, None, :2] < taken[:, 2:]) & (places[:, None, 2:] > taken[:, :2])
        covers = np.any(along_axes[..., 0] & along_axes[..., 1], axis=1)
        if covers.all():
            boxes.append(None)
            continue
        boxes.append(box := places[np.argmin(np.where(covers, np.inf, np.hypot(*(corners - wanted).T)))])
        taken = np.vstack([taken, box])
    return boxes


def tinted(colors: Array, labels: Array) -> Array:
    """An image with each labelled instance in a colour of its own."""
    return np.where(labels[..., None] > 0, PALETTE[labels.astype(np.uint8)] // 4 * 3 + colors // 4, colors // 2)
