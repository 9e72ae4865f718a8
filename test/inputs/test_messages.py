"""What real drivers send."""

import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import lineup
from hypothesis import given
from hypothesis import strategies as st

from ortho_recognition import OrthoError
from ortho_recognition.core.transforms import TransformTree
from ortho_recognition.io.messages import builders, topics
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.io.messages.images import decode_color, decode_depth, encode_image
from ortho_recognition.io.messages.point_records import POINT_FIELD_TYPES, decode_cloud
from ortho_recognition.perception.settings import CameraSettings

RNG = np.random.default_rng(0)
POINTS, COLORS = RNG.normal(size=(3, 5, 3)).astype(np.float32), RNG.integers(0, 256, (3, 5, 3), np.uint8)
DATATYPES = {kind: number for number, kind in POINT_FIELD_TYPES.items()}
HEADER = builders.header(1.0)


@given(
    st.data(),
    st.sampled_from("<>"),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from(["rgb f4", "rgba u4", "split u1", "split f4", "none -"]),
    st.sampled_from(["padded", "exact", "zero", "stale", "whole"]),
)
def test_any_layout_of_a_cloud_reads_the_same(data, order, real, color, row_step):
    columns = {name: POINTS[..., axis].astype(order + real) for axis, name in enumerate("xyz")}
    name, kind = color.split()
    if name == "split":
        columns |= {
            c: (COLORS[..., i] / (255 if kind == "f4" else 1)).astype(order + kind) for i, c in enumerate("rgb")
        }
    elif name != "none":
        # With an alpha of 255, half of these colours are NaN as floats.
        columns[name] = (COLORS @ np.array([1 << 16, 1 << 8, 1]) + (255 << 24)).astype(order + "u4").view(order + kind)
    fields, parts = [], []
    for name in data.draw(st.permutations(list(columns))):
        parts.append(np.zeros((3, 5, data.draw(st.integers(0, 3))), np.uint8))
        fields.append(
            SimpleNamespace(
                name=name, offset=sum(p.shape[2] for p in parts), datatype=DATATYPES[columns[name].dtype.str[1:]]
            )
        )
        parts.append(columns[name].view(np.uint8).reshape(3, 5, -1))
    rows = np.pad(np.dstack(parts).reshape(3, -1), ((0, 0), (0, 7 * (row_step == "padded"))))
    stated = {"zero": 0, "stale": 99_999, "whole": rows.size}.get(row_step, rows.shape[1])
    step = sum(part.shape[2] for part in parts)
    message = SimpleNamespace(
        height=3,
        width=5,
        fields=fields,
        is_bigendian=order == ">",
        point_step=step,
        row_step=stated,
        data=rows.tobytes(),
    )
    points, colors = decode_cloud(message)
    assert np.array_equal(points, POINTS) and (colors is None if color == "none -" else np.array_equal(colors, COLORS))


@pytest.mark.parametrize("step", [15, 22, 24, 32])
def test_the_point_steps_of_real_drivers(step):
    clean = builders.cloud_message(HEADER, POINTS, None)
    padded = np.pad(clean.data.reshape(-1, 12), ((0, 0), (0, step - 12)), constant_values=255)
    assert np.array_equal(decode_cloud(replace(clean, point_step=step, data=padded.ravel()))[0], POINTS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"short"}, "too few"),
        ({"fields": []}, "no field x, y, z"),
        ({"point_step": 8}, "past its point_step"),
        ({"width": 10**9}, "may have"),
    ],
)
def test_a_malformed_cloud_is_refused(change, cause):
    with pytest.raises(OrthoError, match=cause):
        decode_cloud(replace(builders.cloud_message(HEADER, POINTS, COLORS), **change))


def image(pixels, encoding, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    big = pixels.dtype.byteorder == ">"
    return SimpleNamespace(
        height=3, width=5, encoding=encoding, is_bigendian=big, step=rows.shape[1], data=rows.tobytes()
    )


@pytest.mark.parametrize("padding", [0, 3])
def test_units_and_order_follow_the_encoding(padding):
    depth = np.arange(500, 515).reshape(3, 5)
    for kind, encoding in (("<u2", "16UC1"), (">u2", "mono16"), ("<f4", "32FC1"), (">f4", "32FC1")):
        decoded = decode_depth(image(depth.astype(kind), encoding, padding))
        assert np.array_equal(decoded, depth) and decoded.dtype == kind[1:]
    for channels, encoding in (([0, 1, 2], "rgb8"), ([2, 1, 0], "bgr8"), ([2, 1, 0, 0], "bgra8")):
        assert np.array_equal(decode_color(image(COLORS[..., channels], encoding, padding)), COLORS)
    with pytest.raises(OrthoError, match="choose from: 16UC1"):
        decode_depth(image(COLORS, "rgb8"))


def test_compressed_images():
    depth = np.arange(500, 515, dtype=np.uint16).reshape(3, 5)
    body = struct.pack("<iff", 0, 1000.0, -100.0) + encode_image(depth, ".png")
    assert np.array_equal(decode_depth(SimpleNamespace(format="16UC1; compressedDepth png", data=body)), depth)
    assert np.allclose(decode_depth(SimpleNamespace(format="32FC1; compressedDepth", data=body)), 1000 / (depth + 100))
    assert np.array_equal(
        decode_color(SimpleNamespace(format="rgb8; png compressed bgr8", data=encode_image(COLORS, ".png"))), COLORS
    )


def assembled(color_header=HEADER, shrink=1, has_transform=lambda *_: True):
    rgbd, assembler = lineup()[0], FrameAssembler(0.0, True, has_transform, TransformTree())
    parts = builders.camera_messages(HEADER, rgbd.depth, rgbd.K, None)
    for role in ("camera_info", "depth"):
        assembler.add(Arrival(role, parts[role], 0.0))
    assert not assembler.due(0.01)
    assembler.add(Arrival("color", builders.image_message(color_header, rgbd.colors[::shrink, ::shrink]), 0.01))
    return assembler


def test_depth_waits_for_its_colour_and_briefly_for_its_transform():
    assembler = assembled()
    assert assembler.frame(*assembler.due(0.01)).image is not None and not assembler.color_problem
    assembler = assembled(has_transform=lambda *_: False)
    assert not assembler.due(0.2) and assembler.due(0.4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shrink": 2}, "its size is 320x240"),
        ({"color_header": builders.header(1.0, "rgb_frame")}, "not registered"),
        ({"color_header": builders.header(0.7)}, "late"),
        ({"color_header": builders.header(0, "")}, "empty header"),
    ],
)
def test_the_wrong_colour_is_never_painted(options, cause):
    assembler = assembled(**options)
    assert assembler.frame(*assembler.due(1.0)).image is None and cause in assembler.color_problem


@pytest.mark.parametrize("preset", topics.PRESETS.values())
def test_each_usual_camera_is_found_among_its_topics(preset):
    offered = dict.fromkeys(topics.roles(preset).values(), topics.IMAGE) | {
        f"{preset.depth}/compressedDepth": topics.COMPRESSED
    }
    offered |= {topics.info_beside(preset.depth): topics.CAMERA_INFO, "/some/points": topics.CLOUD}
    chosen = topics.choose_topics(CameraSettings(), offered)
    assert (chosen.depth, chosen.color) == (preset.depth, preset.color)


def test_two_cameras_are_not_guessed_between():
    with pytest.raises(OrthoError, match="/left/points, /right/points"):
        topics.choose_topics(CameraSettings(), {"/left/points": topics.CLOUD, "/right/points": topics.CLOUD})
