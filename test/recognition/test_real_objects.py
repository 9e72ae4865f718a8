"""`fusion` on real objects and scans, none of which it was fitted on."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
from helpers import kinect, ortho_json, shoot

from ortho_recognition import Photo, Recognizer, Segmenter
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.scene_objects import known_views
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.scenes import ON_ITS_SIDE


@cache
def found(folder):
    return [view for view in known_views(folder, Segmenter()) if view.cloud]


def seen(data, name, rotation=None, yaw=0.5):
    mesh = read_geometry(data / f"ycb_meshes/{name}.ply").moved(rotation=rotation).standing()
    return Segmenter().segment(shoot([Body(mesh, name, yaw=yaw)], kinect()).frame()).objects[0]


def test_one_lesson_knows_an_object_in_other_scenes(data, tmp_path):
    folders = (data / "cameras/realsense_tables", data / "cameras/overhead", data / "desk")
    summary = ortho_json("evaluate", "one-lesson", *folders, "--no-peer", "--output", tmp_path)
    assert summary["top_1"] > 0.92 and summary["named"] > 0.75 and summary["misnamed"] < 0.02
    assert summary["sure_and_right"] > 0.98


def test_untaught_things_of_like_shape_or_colour_are_never_named_surely(data):
    recognizer = Recognizer()
    for name in ("orange", "mustard_bottle"):
        recognizer.teach(seen(data, name), name)
    for name in ("baseball", "softball", "mini_soccer_ball", "bleach_cleanser"):
        assert recognizer.ask(seen(data, name)).confidence < 0.9, name
    real, recognizer = dict(Dataset(data / "washington/pcd").examples()), Recognizer()
    recognizer.teach(real["orange"], "orange")
    assert all(recognizer.ask(real[name]).confidence < 0.9 for name in ("lime", "peach", "garlic"))


def test_an_imported_mesh_is_known_however_it_rests(data, tmp_path):
    names = ("sugar_box", "pudding_box", "mustard_bottle", "tomato_soup_can", "mug", "bleach_cleanser")
    ortho_json("memory", "import", *(data / f"ycb_meshes/{name}.ply" for name in names), "--memory", tmp_path / "m")
    recognizer = Recognizer(tmp_path / "m")
    for rotation in (None, *ON_ITS_SIDE):
        assert tuple(recognizer.ask(seen(data, name, rotation)).category for name in names) == names
    [lying] = [view.cloud for view in found(data / "ycb_video") if view.instance == "sugar_box"]
    assert recognizer.ask(lying).best_guess == "sugar_box"


def test_lessons_without_an_up_name_what_a_camera_sees(data):
    recognizer = Recognizer()
    for category, cloud in Dataset(data / "washington/pcd").examples():
        recognizer.teach(cloud, category)
    answers = [(recognizer.ask(view.cloud), view.category) for view in found(data / "rooms/stills")]
    assert sum(answer.category == truth for answer, truth in answers) >= 10


def test_a_photo_names_its_object_in_a_depth_cameras_view(data):
    recognizer, taught = Recognizer(), {}
    for view in found(data / "desk"):
        if view.instance not in taught or view.cloud.mask.sum() > taught[view.instance].cloud.mask.sum():
            taught[view.instance] = view
    for name, view in taught.items():
        recognizer.teach(Photo(view.cloud.crop, view.cloud.mask), name)
    others = [view for view in found(data / "desk") if view.scene != taught[view.instance].scene][::3]
    assert np.mean([recognizer.ask(view.cloud).category == view.instance for view in others]) > 0.8


@pytest.mark.parametrize(
    "protocol",
    ["untaught", "meshes", *(pytest.param(name, marks=pytest.mark.long) for name in ("photos", "look-alikes"))],
)
def test_each_protocol_reports_classes_and_confusions_beside_the_peer(protocol, data, tmp_path):
    for file in [*sorted(data.glob("fruit/*/*_1/*_1[0-3]?_*")), *sorted(data.glob("fruit/*/*_2/*_1[0-3]?_*"))]:
        (folder := tmp_path / "fruit" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    meshes = ("--categories", "mug,bowl,sugar_box", "--views", 2, "--resting-views", 2)
    inputs = (data / "ycb_meshes", data / "ycb_video", *meshes) if protocol == "meshes" else (tmp_path / "fruit",)
    summary = ortho_json("evaluate", protocol, *inputs, "--output", tmp_path / "out")
    rows = json.loads(next(tmp_path.glob("out/*.json")).read_text())["rows"]
    assert summary["top_1"] > 0.6 and summary["peer_top_1"] > 0.3 and len(rows) == summary["objects"] >= 2
    assert all({"class", "confused_with", "peer_confused_with"} < set(row) for row in rows)
    assert ("untaught_misnamed" in summary) == (protocol == "untaught")
