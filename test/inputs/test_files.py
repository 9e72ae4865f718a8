"""Files as people save them."""

import codecs
import json
import re
import shutil

import numpy as np
import pytest
import trimesh
from helpers import lineup, ortho_json, refusal, views
from recordings import LINEUP_POSE, camera_entries, static_pose, write_bag, write_depth_folder

from ortho_recognition import OrthoError, Recognizer
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.recordings.depth_folder import DepthFolder

ROWS = "0 0 1\n1 0 1\n0 1 1.5\n"
TEXTS = {
    "pcd": "# .PCD\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
    "WIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA ascii\n" + ROWS,
    "ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    + ROWS,
    "off": f"OFF\n3 1 0\n{ROWS}3 0 1 2\n",
    "xyz": ROWS,
}
HABITS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: text.replace(" ", "  ").replace("\n", " \n ") + "\n\n",
    "tabs": lambda text: text.replace(" ", "\t"),
    "unfinished": str.rstrip,
    "glued counts, no version": lambda text: text.replace("OFF\n", "OFF").replace("VERSION 0.7\n", ""),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("suffix", TEXTS)
def test_text_files_read_the_same_however_they_were_saved(suffix, habit, tmp_path):
    (file := tmp_path / f"a.{suffix.upper()}").write_bytes(HABITS[habit](TEXTS[suffix]).encode())
    content = read_geometry(file)
    assert np.array_equal(
        content.vertices if isinstance(content, Mesh) else content.points, [[0, 0, 1], [1, 0, 1], [0, 1, 1.5]]
    )


@pytest.mark.parametrize(
    ("suffix", "old", "new", "cause"),
    [
        ("pcd", "WIDTH", "WIDHT", "WIDHT"),
        ("pcd", "POINTS 3", "POINTS 1000000000", "may have"),
        ("pcd", "POINTS 3\nDATA ascii", "POINTS 9000000\nDATA binary", "cut short"),
        ("pcd", "0 1 1.5\n", "", "has 2 points"),
        ("ply", "vertex 3", "vertex 1000000000", "may have"),
        ("ply", "0 1 1.5\n", "", "cut short"),
        ("off", "3 0 1 2", "3 0 1 9", "vertices"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(suffix, old, new, cause, tmp_path):
    (file := tmp_path / f"a.{suffix}").write_text(TEXTS[suffix].replace(old, new))
    with pytest.raises(OrthoError, match=cause):
        read_geometry(file)


@pytest.mark.parametrize("written", ["16744512", repr(float(np.uint32(0xFF8040).view(np.float32)))])
def test_a_packed_colour_in_ascii_is_an_integer_or_a_float(written, tmp_path):
    (file := tmp_path / "a.pcd").write_text(
        f"FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nDATA ascii\n0 0 1 {written}"
    )
    assert read_geometry(file).colors.tolist() == [[255, 128, 64]]


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([print], object))
    with pytest.raises(OrthoError, match="cannot read"):
        read_geometry(tmp_path / "a.npy")


def test_camera_json_and_an_unreadable_frame(tmp_path):
    write_depth_folder(tmp_path, lineup())
    file, K = tmp_path / "camera.json", DepthFolder(tmp_path).K
    text = json.dumps(json.loads(file.read_text()), indent=3)
    file.write_bytes(codecs.BOM_UTF8 + text.replace("\n", " \r\n").encode())
    (tmp_path / "1-depth.png").write_text("oops")
    frames = ortho_json("detect", tmp_path)["frames"]
    assert np.array_equal(DepthFolder(tmp_path).K, K) and [len(frame["objects"]) for frame in frames] == [3, 0, 3]
    assert "1-depth.png" in frames[1]["problem"]
    file.write_text(text.replace("fy", "fz"))
    assert "'fz'" in refusal("detect", tmp_path)


def test_a_named_scale_replaces_the_folders_own(tmp_path):
    write_depth_folder(tmp_path, lineup()[:1])
    camera = json.loads((file := tmp_path / "camera.json").read_text())
    file.write_text(json.dumps(camera | {"metres_per_unit": 0.01}))
    assert "check metres_per_unit" in ortho_json("detect", tmp_path)["frames"][0]["problem"]
    assert len(ortho_json("detect", tmp_path, "--metres-per-unit", 0.001)["frames"][0]["objects"]) == 3
    file.write_text(json.dumps({key: 2 * camera[key] for key in ("fx", "fy", "cx", "cy")}))
    assert "for another size" in refusal("detect", tmp_path)


def test_a_frame_outlives_its_unreadable_colour(tmp_path):
    write_depth_folder(tmp_path, lineup())
    next(tmp_path.glob("1-color.*")).write_bytes(b"")
    frames = ortho_json("detect", tmp_path)["frames"]
    assert [len(frame["objects"]) for frame in frames] == [3, 3, 3] and "unreadable" in frames[1]["problem"]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("car/a train/a test/b/a", {("car", ""), ("train", ""), ("test", "")}),
        ("car/test/a train/train/a", {("car", "test"), ("train", "train")}),
        ("train/train/a val/car/a Test/car/a", {("train", "train"), ("car", "train"), ("car", "test")}),
    ],
)
def test_train_is_a_split_or_a_category_by_its_neighbours(paths, expected, tmp_path):
    for path in paths.split():
        (file := tmp_path / f"{path}.xyz").parent.mkdir(parents=True)
        file.write_text(ROWS)
    assert {(item.category, item.split) for item in Dataset(tmp_path).items} == expected


def test_categories_named_like_splits_survive_an_export(tmp_path):
    with Recognizer(tmp_path / "old") as recognizer:
        recognizer.teach(views("mug", 1), "train")
        recognizer.teach(views("bowl", 1), "test")
    ortho_json("memory", "export", tmp_path / "clouds", "--memory", tmp_path / "old")
    message = ortho_json("memory", "import", tmp_path / "clouds", "--memory", tmp_path / "new")["message"]
    assert re.match(r"imported 2 lessons of test \(0\.\d+ m\), train \(0\.\d+ m\)", message)
    assert "choose from: test, train" in refusal("memory", "list", "tain", "--memory", tmp_path / "new")


@pytest.mark.parametrize(("kind", "compressed"), [("bag", False), ("db3", False), ("mcap", True)])
def test_every_kind_of_bag_with_its_transforms(kind, compressed, tmp_path):
    entries = [static_pose(LINEUP_POSE), *camera_entries(lineup(), compressed=compressed)]
    write_bag(path := tmp_path / ("a.bag" if kind == "bag" else "a"), entries, kind)
    for source in {path, next(tmp_path.rglob(f"*.{kind}"))}:
        frames = ortho_json("detect", source, "--frame", "world")["frames"]
        assert len(frames) == 3 and all(frame["problem"] == "" for frame in frames)
        assert np.allclose([obj["position"][0] for obj in frames[-1]["objects"]], [-0.2, 0, 0.2], atol=0.01)
    assert "choose from: /cam/depth/image" in refusal("detect", path, "--depth", "/typo")
    assert "no transform" in refusal("detect", path, "--frame", "map")
    source = next(tmp_path.rglob(f"*.{kind}"))
    source.write_bytes(source.read_bytes()[:9000])
    assert "cannot read the bag" in refusal("detect", source)


def test_a_dataset_skips_stray_files_with_a_count(dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "set")
    for stray in ("README.md", "mug/Thumbs.db", "mug/notes.txt", "mug/.DS_Store", "mug/broken.pcd"):
        (root / stray).write_text("stray")
    result = ortho_json("memory", "import", root, "--memory", tmp_path / "memory")
    assert (result["lessons"], result["skipped"]) == (32, 4)


def test_a_damaged_message_costs_only_its_own_frame(tmp_path):
    write_bag(tmp_path / "bag", camera_entries(lineup()), damaged={3})
    frames = ortho_json("detect", tmp_path / "bag")["frames"]
    assert [len(frame["objects"]) for frame in frames] == [3, 0, 3] and "is damaged" in frames[1]["problem"]


def test_training_skips_an_unreadable_file_too(dataset, tmp_path, capsys):
    (shutil.copytree(dataset, tmp_path / "set") / "mug/broken.pcd").write_text("stray")
    assert len(list((broken := Dataset(tmp_path / "set")).examples())) == 32 and broken.skipped == 1
    assert "broken.pcd" in capsys.readouterr().err


def test_a_postscript_texture_is_never_run(tmp_path, monkeypatch):
    (spy := tmp_path / "gs").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / "skin.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 4 4\n%%EndComments\nshowpage\n")
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\nusemtl skin\n{corners}f 1/1 2/2 3/3\n")
    with pytest.raises(OrthoError, match="Ghostscript"):
        read_geometry(tmp_path / "a.obj")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("names", ["red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue"])
@pytest.mark.parametrize(("kind", "values"), [("uchar", "255 0 51"), ("float", "1 0 0.2")])
def test_a_plys_colours_by_any_usual_name(names, kind, values, tmp_path):
    header = TEXTS["ply"].partition("end_header")[0] + "".join(f"property {kind} {name}\n" for name in names.split())
    (tmp_path / "a.ply").write_text(f"{header}end_header\n" + ROWS.replace("\n", f" {values}\n"))
    assert read_geometry(tmp_path / "a.ply").colors.tolist() == [[255, 0, 51]] * 3


@pytest.mark.parametrize("start", [b"", b"solid", b"  "])
def test_a_binary_stl_may_start_with_anything_and_end_in_spare_bytes(start, tmp_path):
    (tmp_path / "a.stl").write_bytes(start + trimesh.creation.box().export(file_type="stl")[len(start) :] + bytes(2))
    assert len(read_geometry(tmp_path / "a.stl").faces) == 12


def test_running_out_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    trimesh.creation.box().export(tmp_path / "a.stl")
    monkeypatch.setattr(trimesh, "load_scene", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(OrthoError, match="too little free memory"):
        read_geometry(tmp_path / "a.stl")
