"""A segmenter of your own: every patch of strong colour is an object. It needs no table.

Run this file, or give the function to the nodes:

    PYTHONPATH=examples ortho run --segmenter own_segmenter:colourful_things
"""

import cv2
import numpy as np

from ortho_recognition import Frame, Pipeline, Recognizer
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.shapes import generate

LEAST_SATURATION = 150  # of 255
LEAST_PIXELS = 200


def colourful_things(frame: Frame) -> np.ndarray:
    """A whole number for each pixel of `frame.image`: 0 for the background, and one of its own for each object."""
    if frame.image is None:
        raise ValueError("this segmenter needs a colour image")
    saturation = cv2.cvtColor(frame.image, cv2.COLOR_RGB2HSV)[..., 1]
    _, labels = cv2.connectedComponents((saturation > LEAST_SATURATION).astype(np.uint8))
    return np.where(np.bincount(labels.ravel())[labels] >= LEAST_PIXELS, labels, 0)


def mug_and_can():
    """Stands in for your camera: two objects in mid-air, before a grey wall."""
    rng = np.random.default_rng(0)
    mug = Body(generate("mug", rng, (200, 20, 20)), "mug", (-0.15, 0, 0))
    can = Body(generate("can", rng, (20, 20, 200)), "can", (0.15, 0, 0))
    wall = Body(cuboid(3, 0.02, 3).painted((180, 180, 180)), "", (0, 0.6, -1.5))
    return Kinect(looking_at((0, 0, 0.05), 0.8, np.radians(10), np.radians(-90))).shoot([mug, can, wall], rng)


if __name__ == "__main__":
    pipeline, frame = Pipeline(Recognizer(), segmenter=colourful_things), mug_and_can().frame()
    left = min(pipeline.process(frame), key=lambda obj: obj.box.centre[0])
    pipeline.teach(left.id, "mug")
    for obj in pipeline.process(frame):
        print(obj.id, obj.category, obj.box.size.round(2))
