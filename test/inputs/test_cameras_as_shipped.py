"""Unregistered colour, lenses, crops and units, in bags that imitate each driver."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drivers import AZURE_DISTORTION, REALSENSE_TOPICS, realsense_entries, realsense_images, through_a_lens
from helpers import lineup
from hypothesis import given
from hypothesis import strategies as st
from recordings import TYPES, camera_entries, write_bag

from ortho_recognition import OrthoError, Segmenter
from ortho_recognition.core.arrays import quaternion_of, rotation_of, transformed
from ortho_recognition.io.messages import builders, topics
from ortho_recognition.io.messages.lens import Lens
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.io.messages.registration import registered_depth
from ortho_recognition.io.recordings.playback import recorded_frames
from ortho_recognition.io.recordings.recording import open_recording
from ortho_recognition.perception.perceiver import Perceiver
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.simulation import realsense

HEADER = builders.header(5.0)
SHOT = lineup()[0]
INFO = builders.camera_info_message(HEADER, SHOT.K, 480, 640)


def played(path, **camera):
    settings = CameraSettings(**camera)
    return list(recorded_frames(open_recording(path, settings), settings.metres_per_unit, Perceiver()))


@pytest.fixture
def play(tmp_path):
    def first_frame(entries, **camera):
        write_bag(path := tmp_path / str(len(list(tmp_path.iterdir()))), entries)
        return played(path, **camera)[0]

    return first_frame


def depth_entries(depth, info, topic="/cam/depth/image_raw"):
    return [(5, topics.info_beside(topic), info), (5, topic, builders.image_message(HEADER, depth))]


def centres(frame):
    return np.array(sorted(cloud.points.mean(axis=0).tolist() for cloud in Segmenter().segment(frame).objects))


def assert_is_the_realsense_scene(recorded):
    truth = realsense_images().color
    assert not recorded.problem and recorded.frame.frame_id == realsense.COLOR_FRAME
    assert np.array_equal(recorded.frame.image, truth.colors)
    assert np.allclose(centres(recorded.frame), centres(truth.frame()), atol=0.004)
    clouds = sorted(Segmenter().segment(recorded.frame).objects, key=lambda cloud: cloud.points[:, 0].mean())
    for channel, cloud in enumerate(clouds):
        assert np.mean(cloud.colors[:, channel] > 2.0 * np.delete(cloud.colors, channel, 1).max(axis=1)) > 0.95


def test_a_default_realsense_keeps_its_whole_picture_and_paints_the_right_points(play):
    assert_is_the_realsense_scene(play(realsense_entries()))


def test_a_late_picture_leaves_the_depth_in_the_colours_frame(tmp_path):
    write_bag(tmp_path / "bag", [e for e in realsense_entries(5) if e[0] < 5.02 or "color" not in e[1]])
    last = played(tmp_path / "bag")[-1]
    assert last.frame.image is None and "late" in last.problem and last.frame.frame_id == realsense.COLOR_FRAME


@pytest.mark.parametrize(("missing", "cause"), [("/tf_static", "no transform"), ("color/camera_info", "color_info")])
def test_where_colour_cannot_be_registered_the_drivers_flag_is_named(play, missing, cause):
    recorded = play(entry for entry in realsense_entries() if missing not in entry[1])
    assert recorded.frame.image is None and recorded.frame.frame_id == realsense.DEPTH_FRAME
    assert cause in recorded.problem and "align_depth.enable:=true" in recorded.problem


def test_another_cameras_colour_is_not_registered_to(play):
    far = np.eye(4)
    far[0, 3] = 0.6
    apart = builders.transform_message(builders.header(0, realsense.COLOR_FRAME), {realsense.DEPTH_FRAME: far})
    recorded = play([(4.9, "/tf_static", apart), *list(realsense_entries())[1:]])
    assert recorded.frame.frame_id == realsense.DEPTH_FRAME and "another camera's" in recorded.problem


def test_what_the_colour_camera_cannot_see_is_left_out():
    depth, lens, pose = np.full((40, 100), 2.0), Lens(40, 100, 100, 100, 50, 20), np.eye(4)
    depth[:, 40:60], pose[0, 3] = 0.5, 0.1
    # The wall moves 5 pixels and the post 20: it hides some wall, and uncovers some that was never measured.
    expected = np.repeat([np.inf, 2, np.inf, 0.5, 2], [5, 40, 15, 20, 20])
    assert np.array_equal(registered_depth(depth, 1.0, lens, lens, pose), np.tile(expected, (40, 1)))


@given(st.tuples(*[st.floats(-0.05, 0.05)] * 6), st.floats(0.5, 4), st.sampled_from([1.0, 0.001]))
def test_a_slanted_plane_stays_whole_and_in_place(motion, zoom, unit):
    pose, wide, normal = np.eye(4), Lens(120, 160, 60, 60, 80, 60), np.array([0.1, 0.3, 1])
    pose[:3] = np.column_stack([rotation_of(np.array([*np.array(motion[3:]) / 2, 1])), motion[:3]])
    narrow = Lens(30, 40, 60 * zoom, 60 * zoom, 20, 15)

    def rays(lens):
        return (
            np.dstack([*np.indices((lens.height, lens.width))[::-1], np.ones((lens.height, lens.width))])
            @ np.linalg.inv(lens.K).T
        )

    drawn = unit * registered_depth(1 / (rays(wide) @ normal) / unit, unit, wide, narrow, pose)
    back = transformed(np.linalg.inv(pose), (rays(narrow) * drawn[..., None]).reshape(-1, 3))
    assert np.abs(back @ normal - 1).max() < 0.007


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("rational_polynomial", AZURE_DISTORTION),
        ("plumb_bob", np.array([-0.25, 0.08, 0.001, 0, 0])),
        ("equidistant", np.array([0.02, 0, 0, 0])),
    ],
)
def test_distortion_is_undone_in_depth_and_colour(play, model, distortion):
    (depth, info), (colors, _) = (through_a_lens(image, INFO, distortion, model) for image in (SHOT.depth, SHOT.colors))
    color = [(5, "/rgb/camera_info", info), (5, "/rgb/image_raw", builders.image_message(HEADER, colors))]
    frame = play([*color, *depth_entries(depth, info, "/depth_to_rgb/image_raw")]).frame
    errors = np.abs(frame.points - SHOT.frame().points).max(axis=2)[SHOT.depth > 0]
    assert np.quantile(errors, 0.8) < 0.001 < np.quantile(np.abs(depth - SHOT.depth), 0.8)
    assert cv2.absdiff(frame.image, SHOT.colors).mean() < 3 < cv2.absdiff(colors, SHOT.colors).mean()


def test_an_unknown_distortion_model_is_refused(play):
    assert (
        "plumb_bob" in play(depth_entries(SHOT.depth, replace(INFO, d=np.ones(5), distortion_model="ftheta"))).problem
    )


ROI = replace(INFO.roi, x_offset=60, y_offset=40, width=480, height=360)
RAW = replace(INFO, k=INFO.k * [1.2, 1, 1, 1, 1.2, 1, 1, 1, 1], d=np.array([-0.3, 0.1, 0, 0, 0]))


@pytest.mark.parametrize(
    ("part", "info", "name"),
    [
        (np.s_[40:400, 60:540], replace(INFO, roi=ROI), "image_raw"),
        (np.s_[::2, ::2], replace(INFO, binning_x=2, binning_y=2), "image_raw"),
        (np.s_[40:400:3, 60:540:2], replace(INFO, roi=ROI, binning_x=2, binning_y=3), "image_raw"),
        (np.s_[:], replace(INFO, roi=ROI), "image_raw"),
        (np.s_[:], RAW, "image_rect"),
        (np.s_[40:400, 60:540], replace(RAW, roi=ROI), "image_rect_raw"),
        (np.s_[:], replace(RAW, k=np.zeros(9)), "image_raw"),
        (np.s_[:], replace(INFO, p=np.zeros(12)), "image_rect"),
    ],
)
def test_crops_binning_and_rectified_images_give_the_same_points(play, part, info, name):
    frame = play(depth_entries(SHOT.depth[part], info, f"/cam/depth/{name}")).frame
    assert np.allclose(frame.points, SHOT.frame().points[part], atol=1e-5)


def test_colour_of_another_size_in_the_same_frame_is_used_by_its_own_camera_info(play):
    small = builders.camera_info_message(HEADER, SHOT.K / [[2], [2], [1]], 240, 320)
    color = [(5, "/oak/rgb/camera_info", INFO), (5, "/oak/rgb/image_raw", builders.image_message(HEADER, SHOT.colors))]
    frame = play([*color, *depth_entries(SHOT.depth[::2, ::2], small, "/oak/stereo/image_raw")]).frame
    assert np.array_equal(frame.image, SHOT.colors) and np.allclose(centres(frame), centres(SHOT.frame()), atol=0.004)


@pytest.mark.parametrize(
    ("streams", "depth", "color"),
    [
        ("stereo rgb/preview rgb left right nn/passthrough", "stereo", "rgb"),
        ("depth color infra1 infra2", "depth", "color"),
        ("depth aligned_depth_to_color color", "aligned_depth_to_color", "color"),
        ("depth depth_to_rgb rgb rgb_to_depth ir", "depth_to_rgb", "rgb"),
        ("depth color left_ir right_ir", "depth", "color"),
    ],
)
def test_the_right_two_among_all_of_a_drivers_streams(streams, depth, color):
    kinds = {"image_raw": topics.IMAGE, "image_raw/compressed": topics.COMPRESSED, "camera_info": topics.CAMERA_INFO}
    offered = {f"/cam/{stream}/{name}": kind for stream in streams.split() for name, kind in kinds.items()}
    chosen = topics.choose_topics(CameraSettings(), offered)
    assert (chosen.depth, chosen.color) == (f"/cam/{depth}/image_raw", f"/cam/{color}/image_raw")


def test_the_realsense_preset_needs_only_the_default_topics():
    assert topics.roles(topics.choose_topics(topics.PRESETS["realsense"], {})) == REALSENSE_TOPICS


def test_depth_in_quarter_millimetres_is_doubted_until_the_scale_is_named(play):
    quarters = depth_entries((4000 * SHOT.depth).astype(np.uint16), INFO)
    assert "metres_per_unit to 0.00025" in play(quarters).problem
    assert not play(quarters, metres_per_unit=0.00025).problem
    assert not play(depth_entries((1000 * SHOT.depth).astype(np.uint16), INFO)).problem


def test_a_wrong_byte_order_is_named():
    with pytest.raises(OrthoError, match="is_bigendian"):
        decode_cloud(replace(builders.cloud_message(HEADER, SHOT.frame().points, None), is_bigendian=True))


@pytest.mark.parametrize("version", ["0", "1"])
def test_a_bag_of_the_realsense_sdk_in_quarter_millimetres(version, tmp_path):
    messages, entries, endings = realsense_images().messages(5), [], {}
    messages["depth"] = builders.image_message(HEADER, (4000 * realsense_images().depth.depth).astype(np.uint16))
    option = TYPES["std_msgs/msg/Float32"](0.00025 if version == "0" else 0.001)
    entries.append((1e-9, "/device_0/sensor_0/option/Depth Units/value", option))
    for stream, image, info, pose in (
        ("/device_0/sensor_0/Depth_0", "depth", "camera_info", np.eye(4)),
        ("/device_0/sensor_1/Color_0", "color", "color_info", realsense.COLOR_FROM_DEPTH),
    ):
        bare = replace(messages[info], header=builders.header(0, ""), p=np.zeros(12), distortion_model="Brown Conrady")
        move = TYPES["geometry_msgs/msg/Vector3"](*pose[:3, 3])
        turn = TYPES["geometry_msgs/msg/Quaternion"](*quaternion_of(pose[:3, :3]))
        entries += [
            (1e-9, f"{stream}/info/camera_info", bare),
            (1e-9, f"{stream}/tf/0", TYPES["geometry_msgs/msg/Transform"](move, turn)),
            (0.1, f"{stream}/image/data", replace(messages[image], header=builders.header(5, version))),
        ]
        endings[f"{stream}/image/data"] = struct.pack("<f", 0.00025 * (image == "depth")) * int(version)
    write_bag(tmp_path / "sdk.bag", entries, "bag", endings=endings)
    assert_is_the_realsense_scene(*played(tmp_path / "sdk.bag"))


def test_a_real_bag_of_the_realsense_sdk(data):
    frames = played(data / "bags/realsense_sdk.bag")
    assert [(each.frame.frame_id, each.frame.points.shape) for each in frames] == [
        (realsense.COLOR_FRAME, (480, 640, 3))
    ] * 2
    # In the picture, a hanging bag starts at this column of row 200. Stereo depth widens it by a few pixels.
    row = frames[0].frame.points[200, 250:330, 2]
    assert abs(250 + np.argmax((row > 0) & (row < (row[0] + row[-1]) / 2)) - 297) < 12


@pytest.mark.parametrize(("kind", "packed"), [("bag", 0), ("bag", 1), ("db3", 0), ("mcap", 0), ("mcap", 1)])
def test_a_bag_cut_short_plays_as_far_as_it_goes(kind, packed, tmp_path):
    write_bag(path := tmp_path / ("a.bag" if kind == "bag" else "a"), camera_entries(lineup() * 2), kind, packed=packed)
    file = next(tmp_path.rglob(f"*.{kind}"))
    file.write_bytes(file.read_bytes()[: int(0.6 * file.stat().st_size)])
    for source in {path, file}:
        recorded = played(source)
        whole = [each.frame for each in recorded if each.frame and not each.problem]
        assert len(whole) >= 3 - (kind == "db3") and any("cut short" in each.problem for each in recorded)
        assert all(np.array_equal(frame.image, rgbd.colors) for frame, rgbd in zip(whole, lineup(), strict=False))


@pytest.mark.parametrize("kind", ["db3", "mcap"])
def test_a_split_bag_without_its_metadata_plays_in_order(kind, tmp_path):
    entries, folder = list(camera_entries(lineup())), tmp_path / "bag"
    folder.mkdir()
    for number, part in ((2, entries[:6]), (10, entries[6:])):
        write_bag(tmp_path / "parts" / str(number), part, kind)
        next((tmp_path / "parts" / str(number)).glob(f"*.{kind}")).rename(folder / f"bag_{number}.{kind}")
    assert [each.frame.stamp for each in played(folder)] == pytest.approx([5.0, 5.1, 5.2])
