"""Labels lie on the pixels of the images that the camera sent, whatever was done to those on the way."""

from dataclasses import replace

import numpy as np
import pytest
from drivers import AZURE_DISTORTION, realsense_images, through_a_lens
from helpers import body, kinect, shoot

from ortho_recognition import Segmenter
from ortho_recognition.core.transforms import TransformTree, seconds
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.simulation import realsense

HEADER = builders.header(5.0)
SHOT = shoot([body("mug", -0.33), body("can"), body("box", 0.3)], kinect(distance=0.85))
INFO = builders.camera_info_message(HEADER, SHOT.K, 480, 640)


def labelled(messages):
    """The frame's source, the labels on its picture, and those on its depth."""
    (transforms := TransformTree()).add_message(realsense.static_transforms(), static=True)
    assembler = FrameAssembler(0.0, "color" in messages, lambda *_: True, transforms)
    for role, message in messages.items():
        assembler.add(Arrival(role, message, 0.0))
    frame = assembler.frame(*assembler.due(9.0))
    labels, source = Segmenter().segment(frame).labels.astype(np.uint8), assembler.source
    return source, source.picture_labels(labels), source.depth_labels(labels, frame)


def overlap(labels, truth):
    """The worst of the three objects' intersection over union."""
    assert labels.shape == truth.shape
    return min(((labels == i) & (truth == i)).sum() / ((labels == i) | (truth == i)).sum() for i in (1, 2, 3))


def measured(rgbd):
    return np.where(rgbd.depth > 0, rgbd.labels, 0).astype(np.uint8)


def test_unregistered_colour_and_depth_each_get_their_own():
    images = realsense_images()
    late = {role: message for role, message in images.messages(5.01).items() if "color" in role}
    source, on_picture, on_depth = labelled(images.messages(5.0) | late)
    assert (source.picture.frame_id, seconds(source.picture.stamp)) == (realsense.COLOR_FRAME, pytest.approx(5.01))
    assert (source.depth.frame_id, seconds(source.depth.stamp)) == (realsense.DEPTH_FRAME, 5.0)
    assert overlap(on_picture, measured(images.color)) > 0.85 and overlap(on_depth, measured(images.depth)) > 0.85


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("rational_polynomial", AZURE_DISTORTION),
        ("plumb_bob", np.array([-0.25, 0.08, 0.001, 0, 0])),
        ("equidistant", np.array([0.02, 0, 0, 0])),
    ],
)
def test_a_raw_image_gets_distorted_labels(model, distortion):
    (depth, info), (colors, _), (truth, _) = (
        through_a_lens(image, INFO, distortion, model) for image in (SHOT.depth, SHOT.colors, measured(SHOT))
    )
    messages = builders.camera_messages(HEADER, depth, SHOT.K, colors) | {"camera_info": info, "color_info": info}
    _, on_picture, on_depth = labelled(messages)
    assert overlap(on_picture, truth) > 0.9 > overlap(measured(SHOT), truth) and np.array_equal(on_picture, on_depth)


def test_a_cropped_and_binned_depth_image_keeps_its_size():
    part, roi = np.s_[40:400:2, 10:630:2], replace(INFO.roi, x_offset=10, y_offset=40, width=620, height=360)
    info = replace(INFO, roi=roi, binning_x=2, binning_y=2)
    _, on_picture, _ = labelled({"camera_info": info, "depth": builders.image_message(HEADER, SHOT.depth[part])})
    assert overlap(on_picture, measured(SHOT)[part]) > 0.9


@pytest.mark.parametrize("shape", [(480, 640), (1, 480 * 640)])
def test_a_cloud_gets_a_label_for_each_point(shape):
    points = np.squeeze(SHOT.frame().points.reshape(*shape, 3))
    _, on_picture, _ = labelled({"points": builders.cloud_message(HEADER, points, None)})
    assert overlap(on_picture, measured(SHOT).reshape(shape)) > 0.85
