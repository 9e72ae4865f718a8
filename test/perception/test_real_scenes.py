"""Guards against regressions on real Kinect frames. The figures themselves are in docs/results.md."""

import numpy as np
from helpers import ortho_json

from ortho_recognition import Pipeline, Recognizer
from ortho_recognition.io.recordings.depth_folder import DepthFolder


def test_the_can_is_found_on_the_floor(data):
    [frame] = ortho_json("detect", data / "bags/can_on_floor.bag")["frames"]
    [can] = frame["objects"]
    assert np.allclose(can["size"], [0.066, 0.066, 0.122], atol=0.03)


def test_whole_rooms(data, tmp_path):
    summary = ortho_json("evaluate", "rooms", data / "rooms/stills", "--runs", 2, "--output", tmp_path)
    assert summary["found"] >= 27 and summary["other_segments"] <= 2 and summary["3_lessons_best_guess"] > 0.9


def test_ids_and_labels_hold_through_a_hand_held_video(data):
    folder, pipeline = DepthFolder(data / "rooms/video"), Pipeline(Recognizer())
    first = {obj.id: f"object {obj.id}" for obj in pipeline.process(folder.rgbd(folder.names[0]).frame())}
    for object_id, name in first.items():
        pipeline.teach(object_id, name)
    assert len(first) == 5
    for name in folder.names[1:]:
        assert {obj.id: obj.category for obj in pipeline.process(folder.rgbd(name).frame())} == first, name


def test_an_organised_and_an_unorganised_file(data, tmp_path):
    for name, least in (("learn33.pcd", 5), ("test56.pcd", 5)):
        [frame] = ortho_json("detect", data / "mosd/pcd" / name, "--pictures", tmp_path)["frames"]
        assert len(frame["objects"]) >= least and (tmp_path / f"{frame['name']}-objects.png").stat().st_size > 10_000
