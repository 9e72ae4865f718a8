import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import trimesh
from helpers import body, ortho_json, refusal, shoot, views

from ortho_recognition import ObjectCloud, OrthoError, Recognizer, Segmenter
from ortho_recognition.core.category import category_name
from ortho_recognition.recognition.memory.memory import Memory

MUG, BOWL = views("mug", 1)[0], views("bowl", 1)[0]


@pytest.fixture
def file(tmp_path):
    with Recognizer(path := tmp_path / "my memory?.sqlite") as recognizer:
        recognizer.teach(MUG, "mug")
        recognizer.teach(BOWL, "bowl")
    return path


def edit(file, statement):
    with closing(sqlite3.connect(file)) as sql, sql:
        sql.execute(statement)


@pytest.mark.parametrize("name", ["tasse à café", "杯子", "<b>", "=1+1", "../x", "'); drop table lessons; --", "%41"])
def test_a_name_stays_text_through_storage_export_and_import(name, tmp_path):
    with Recognizer(tmp_path / "a") as recognizer:
        recognizer.teach(MUG, f" {name.upper()} ")
    ortho_json("memory", "export", tmp_path / "out/clouds", "--memory", tmp_path / "a")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["clouds"]
    ortho_json("memory", "import", tmp_path / "out/clouds", "--memory", tmp_path / "b")
    assert Recognizer(tmp_path / "b").ask(MUG).category == name


def test_spellings_join_and_non_names_are_refused():
    assert {category_name(typed) for typed in ("Café  Cup", " cafe\u0301 cup\n", "\ufeffCAFÉ\u00a0CUP")} == {"café cup"}
    for typed, cause in (("", "empty"), (" \t", "empty"), ("x" * 101, "100"), ("a\x1b[2J", "control"), (7, "text")):
        with pytest.raises(OrthoError, match=cause):
            category_name(typed)


def test_a_correction_retracts_only_that_objects_lessons():
    ours, again, other = (ObjectCloud(**c.arrays(), uuid=uuid) for c, uuid in zip(views("mug", 3), "aab", strict=True))
    recognizer = Recognizer()
    recognizer.teach([ours, other], "mgu")
    assert recognizer.correct(again, "mug") == 1 and recognizer.categories() == {"mgu": 1, "mug": 1}
    assert [lesson.object_uuid for lesson in recognizer.memory.lessons("mgu")] == ["b"]


def test_a_stored_cloud_comes_back_whole(file):
    memory = Memory(file)
    stored = memory.cloud(memory.lessons("mug")[0].digest)
    assert stored.arrays().keys() == MUG.arrays().keys() == {"points", "colors", "up", "origin", "crop", "mask"}
    assert all(np.array_equal(value, MUG.arrays()[name]) for name, value in stored.arrays().items())


def test_a_failed_edit_is_rolled_back_in_the_model_too(file):
    recognizer = Recognizer(file)
    with pytest.raises(ZeroDivisionError), recognizer.editing() as memory:
        memory.forget("mug")
        print(recognizer.ask(MUG), 1 / 0)
    assert recognizer.ask(MUG).category == "mug"


def test_a_memory_moved_while_open_refuses_lessons_and_says_why(file):
    with Recognizer(file) as recognizer:
        file.rename(file.with_name("elsewhere"))
        with pytest.raises(OrthoError, match="moved or deleted"):
            recognizer.teach(views("can", 1), "can")


def test_a_refused_change_leaves_nothing_to_undo(file):
    recognizer = Recognizer(file)
    with pytest.raises(OrthoError, match="choose from: bowl, mug"):
        recognizer.forget("cup")
    assert recognizer.undo() == "teach 'bowl'"


def test_the_command_line_edits_a_memory_under_a_running_recognizer(file, tmp_path):
    running, copy = Recognizer(file), tmp_path / "copy.sqlite"
    ortho_json("memory", "export", copy, "--category", "Mug", "--memory", file)
    assert "exists already" in refusal("memory", "export", copy, "--memory", file)
    ortho_json("memory", "rename", "mug", "Beaker", "--memory", file)
    assert running.ask(MUG).category == "beaker"
    [lesson] = ortho_json("memory", "list", "beaker", "--memory", file)["lessons"]
    ortho_json("memory", "remove", lesson["id"], "--memory", file)
    assert ortho_json("memory", "merge", copy, "--memory", file)["lessons"] == 0  # its mug was renamed here
    assert [ortho_json("memory", "merge", file, "--memory", copy)["lessons"] for _ in range(2)] == [1, 0]
    assert running.ask(MUG).category is None
    ortho_json("memory", "undo", "--memory", file)
    assert ortho_json("memory", "list", "--memory", file)["categories"] == {"beaker": 1, "bowl": 1}
    assert "no memory file" in refusal("memory", "list", "--memory", tmp_path / "typo")


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb"])
def test_a_part_is_known_from_its_mesh_before_it_is_seen(suffix, file, tmp_path):
    teapot = body("teapot")
    vertices = teapot.mesh.vertices[:, [0, 2, 1]] * [1, 1, -1] if suffix == "glb" else teapot.mesh.vertices
    trimesh.Trimesh(1000 * vertices, teapot.mesh.faces).export(mesh := tmp_path / f"Teapot.{suffix}")
    assert "--units" in refusal("memory", "import", mesh, "--memory", file)
    assert ortho_json("memory", "import", mesh, "--units", "mm", "--memory", file)["lessons"] == 16
    assert Recognizer(file).ask(Segmenter().segment(shoot([teapot]).frame()).objects[0]).category == "teapot"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: edit(file, "PRAGMA user_version = 99"), "newer version"),
        (lambda file: edit(file, "PRAGMA application_id = 1"), "other program"),
        (lambda file: file.write_bytes(b"not a database" * 99), "not a database"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "malformed"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:4096] + bytes(40_960) + file.read_bytes()[45_056:]),
            "malformed|damaged",
        ),
        (lambda file: (edit(file, "UPDATE clouds SET arrays = x'00'"), edit(file, "DELETE FROM cache")), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_untouched(file, damage, cause):
    damage(file)
    content = file.read_bytes()
    with pytest.raises(OrthoError, match=cause):
        Recognizer(file)
    assert file.read_bytes() == content


@pytest.mark.parametrize("model", ["fusion", "den"])
def test_a_damaged_cache_is_rebuilt(file, model):
    before = Recognizer(file, model).ask(MUG)
    edit(file, "UPDATE cache SET content = randomblob(length(content))")
    assert Recognizer(file, model).ask(MUG) == before


def test_a_memory_of_format_1_opens_whole(tmp_path):
    recognizer = Recognizer(shutil.copy(Path(__file__).parents[1] / "fixtures/memory-format-1.sqlite", tmp_path))
    assert recognizer.categories() == {"bottle": 1, "tasse à café": 1}
    for lesson in recognizer.memory.lessons():
        assert recognizer.ask(recognizer.memory.cloud(lesson.digest)).category == lesson.category
    assert [recognizer.undo() for _ in range(2)] == ["forget 'bowl'", "correct to 'tasse à café'"]
    assert recognizer.categories() == {"bottle": 1, "bowl": 1, "mgu": 1}
