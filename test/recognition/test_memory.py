import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
import trimesh
from helpers import body, eventually, ortho_json, refusal, shoot, views
from hypothesis import given
from hypothesis import strategies as st

from ortho_recognition import ObjectCloud, OrthoError, Photo, Recognizer, Segmenter
from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.datasets.exporting import export_lessons, folder_name
from ortho_recognition.datasets.importing import import_lessons
from ortho_recognition.io.recordings.depth_folder import DepthFolder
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


@pytest.mark.parametrize(
    "name", ["tasse à café", "杯子", "<b>", "=1+1", "../x", "'); drop table lessons; --", "%41", "杯" * 100, "train"]
)
def test_a_name_stays_text_through_storage_export_and_import(name, tmp_path):
    with Recognizer(tmp_path / "a") as recognizer:
        recognizer.teach(MUG, f" {name.upper()} ")
    ortho_json("memory", "export", tmp_path / "out/clouds", "--memory", tmp_path / "a")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["clouds"]
    ortho_json("memory", "import", tmp_path / "out/clouds", "--memory", tmp_path / "b")
    assert Recognizer(tmp_path / "b").ask(MUG).category == name


def test_spellings_join_and_non_names_are_refused():
    assert {category_name(typed) for typed in ("Café  Cup", " cafe\u0301 cup\n", "\ufeffCAFÉ\u00a0CUP")} == {"café cup"}
    for spellings in (
        ("Mustard Bottle", "mustard_bottle", "MUSTARD-BOTTLE"),
        ("Çatal İnce", "çatal ince"),
        ("ß", "SS"),
    ):
        assert len({category_key(category_name(typed)) for typed in spellings}) == 1
    assert len({category_key(name) for name in ("c", "c++", "-1", "1", "_", "__", "e", "é")}) == 8
    for typed in ("\u200d", "\u3164 \u2800", "\u202e", "\u0301", "\ufe0f", "(Unknown)", "( unknown )"):
        with pytest.raises(OrthoError, match=r"nothing|without a name"):
            category_name(typed)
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
    assert all(np.array_equal(value, MUG.as_stored().arrays()[name]) for name, value in stored.arrays().items())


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
    assert ortho_json("memory", "import", mesh, "--units", "mm", "--memory", file)["lessons"] == 48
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


@given(st.text(max_size=110))
def test_a_legal_name_is_its_own_spelling_and_fits_a_folder(typed):
    try:
        name = category_name(typed)
    except OrthoError:
        return
    assert category_name(name) == name and category_key(name) == category_key(typed)
    assert len(folder_name(name).encode()) <= 140 and not set(folder_name(name)) & set("/.")


def test_the_first_spelling_is_shown_and_never_with_escapes():
    recognizer, persian = Recognizer(), "می\u200cز\\"
    recognizer.teach(MUG, "Mustard_Bottle")
    recognizer.teach(BOWL, "mustard bottle")
    assert recognizer.categories() == {"mustard_bottle": 2} and recognizer.ask(BOWL).category == "mustard_bottle"
    recognizer.rename("MUSTARD BOTTLE", "mustard bottle")
    assert recognizer.categories() == {"mustard bottle": 2}
    recognizer.rename("mustard-bottle", persian)
    assert recognizer.undo() == f"rename 'mustard bottle' to '{persian}'"


def test_teaching_an_object_again_replaces_its_name_but_not_a_look_alikes():
    first, second = (ObjectCloud(**view.arrays(), uuid="a") for view in views("mug", 2))
    look_alike = ObjectCloud(**first.arrays() | {"points": first.points + 0.001}, uuid="b")
    recognizer = Recognizer()
    recognizer.teach(first, "mgu")
    assert recognizer.teach(look_alike, "beaker") == []
    assert [lesson.category for lesson in recognizer.teach(second, "mug")] == ["mgu"]
    assert recognizer.categories() == {"beaker": 1, "mug": 1}
    recognizer.tell("correct", first, "cup", bystanders={"b"})
    assert recognizer.categories() == {"beaker": 1, "cup": 1}


def test_a_correction_finds_its_object_under_a_new_id(data):
    video, recognizer = DepthFolder(data / "rooms/video"), Recognizer()

    def look(frame, loop):
        objects = Segmenter().segment(video.rgbd(video.names[frame]).frame()).objects
        for number, obj in enumerate(objects):
            obj.uuid = f"{loop} {number}"
        return sorted(objects, key=lambda obj: -obj.points[:, 2].mean())

    mug, *others = look(0, "first")
    recognizer.teach(mug, "bowl")
    recognizer.teach(others, "bowl")
    told = recognizer.tell("correct", look(12, "second")[0], "mug")
    assert [lesson.digest for lesson in told.retracted] == [mug.digest]
    assert recognizer.ask(mug).category == "mug" and recognizer.categories() == {"bowl": len(others), "mug": 1}


@pytest.mark.parametrize("model", ["fusion", "orthographicnet"])
def test_a_rejection_takes_one_category_from_one_object(model, tmp_path):
    mugs, recognizer = views("mug", 8), Recognizer(tmp_path / "memory", model)
    recognizer.teach(mugs, "mug")
    recognizer.teach(views("bowl", 4), "bowl")
    odd, others = views("mug", 1, seed=1)[0], [*mugs, *views("bowl", 4)]
    seen_again = ObjectCloud(**odd.arrays() | {"points": odd.points + 0.001})
    before, of_others = recognizer.ask(seen_again), [recognizer.ask(other) for other in others]
    assert before.best_guess == "mug"
    recognizer.teach(odd, "mug")
    assert recognizer.reject(odd, "Mug") >= 1 and odd.digest not in {x.digest for x in recognizer.memory.lessons()}
    for asked in (recognizer, Recognizer(tmp_path / "memory", model)):
        assert "mug" not in dict(asked.ask(seen_again).ranking)
        assert [asked.ask(other).best_guess for other in others] == [answer.best_guess for answer in of_others]
    recognizer.rename("mug", "cup")
    recognizer.export(tmp_path / "copy.sqlite")
    export_lessons(recognizer.memory, tmp_path / "folder")
    import_lessons(imported := Recognizer(model=model), [tmp_path / "folder"])
    for asked in (recognizer, imported, Recognizer(tmp_path / "copy.sqlite", model)):
        assert "cup" not in dict(asked.ask(seen_again).ranking) and asked.ask(mugs[0]).category == "cup"
    recognizer.teach(odd, "cup")
    assert not any(lesson.rejection for lesson in recognizer.lessons())
    for _ in range(4):
        recognizer.undo()
    assert recognizer.ask(seen_again) == before
    with pytest.raises(OrthoError, match="choose from: bowl, mug"):
        recognizer.reject(odd, "mgu")


def test_photos_are_kept_and_exported_though_the_model_takes_none(file, tmp_path):
    photo = Photo(np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8))
    with closing(Memory(file)) as memory:
        memory.teach([photo], "noise")
        export_lessons(memory, tmp_path / "folder")
    recognizer = Recognizer(file, "vae")
    assert recognizer.categories()["noise"] == 1 and "noise" not in dict(recognizer.ask(MUG).ranking)
    assert recognizer.lessons("noise")[0].source == "photo" and recognizer.memory.cloud(photo.digest).is_photo
    assert not [found for found in recognizer.check() if found.kind == "damaged"]
    assert sorted(path.suffix for path in (tmp_path / "folder/noise").iterdir()) == [".lesson", ".png"]
    for use in (lambda: recognizer.ask(photo), lambda: recognizer.teach(photo, "noise")):
        with pytest.raises(OrthoError, match="model needs depth"):
            use()
    import_lessons(seeing := Recognizer(), [tmp_path / "folder"])
    assert seeing.ask(photo).best_guess == "noise" and seeing.lessons("noise")[0].digest == photo.digest


def test_an_exported_folder_gives_back_the_exact_lessons_and_follows_a_persons_edits(file, tmp_path):
    with Recognizer(file) as recognizer:
        recognizer.teach(ObjectCloud(views("can", 1)[0].points, metric=False, uuid="a"), "can")
        export_lessons(recognizer.memory, folder := tmp_path / "folder")
        assert import_lessons(copy := Recognizer(), [folder]).lessons == 3
        assert {lesson[1:] for lesson in copy.lessons()} == {lesson[1:] for lesson in recognizer.lessons()}
    (folder / "mug").rename(folder / "beaker")
    shutil.move(next((folder / "bowl").glob("*.pcd")), folder / "can/added.pcd")
    import_lessons(edited := Recognizer(), [folder])
    assert edited.categories() == {"beaker": 1, "can": 2}


@pytest.mark.parametrize("target", ["copy.sqlite", "folder"])
def test_an_export_is_whole_or_absent_and_passes_over_a_damaged_view(file, tmp_path, target, monkeypatch):
    edit(file, f"UPDATE clouds SET arrays = zeroblob(9) WHERE digest = x'{MUG.digest.hex()}'")
    done = ortho_json("memory", "export", tmp_path / target, "--memory", file)
    assert (done["lessons"], done["damaged"]) == (1, [1])

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Memory, "cloud", interrupt)
    with pytest.raises(KeyboardInterrupt):
        export_lessons(Memory(file), tmp_path / "other" / target)
    assert not list((tmp_path / "other").iterdir())


def test_an_import_that_contradicts_the_memory_is_reported(file, tmp_path):
    export_lessons(Memory(file), tmp_path / "folder", ["mug"])
    again = ObjectCloud(**BOWL.arrays() | {"points": BOWL.points + 0.001})
    with closing(Memory()) as other:
        other.teach([again], "dish")
        export_lessons(other, tmp_path / "other")
    recognizer = Recognizer(file)
    [replaced] = import_lessons(recognizer, [tmp_path / "folder"], category="cup").conflicts
    [doubled] = import_lessons(recognizer, [tmp_path / "other"]).conflicts
    assert "'mug' (lesson 1)" in replaced and "'dish' seems to be the same object as 'bowl' (lesson 2)" in doubled
    assert recognizer.categories() == {"bowl": 1, "cup": 1, "dish": 1}


def test_check_finds_a_misnamed_object_however_many_views_it_has_and_a_damaged_view(tmp_path):
    with Recognizer(file := tmp_path / "memory") as recognizer:
        for kind in ("mug", "bowl", "bottle"):
            recognizer.teach(views(kind, 5), kind)
        assert recognizer.check() == []
        mug = views("mug", 1, seed=1)[0]
        recognizer.teach([ObjectCloud(**mug.arrays() | {"points": mug.points + n / 999}) for n in range(4)], "bottle")
    edit(file, f"UPDATE clouds SET arrays = zeroblob(9) WHERE digest = x'{BOWL.digest.hex()}'")
    edit(file, "DELETE FROM cache")
    findings = ortho_json("memory", "check", "--pictures", tmp_path / "pictures", "--memory", file)["findings"]
    ids = {
        kind: [x["id"] for f in findings if f["kind"] == kind for x in f["lessons"]] for kind in ("suspect", "damaged")
    }
    assert ids == {"suspect": [16, 17, 18, 19], "damaged": [6]} and (tmp_path / "pictures/16.png").stat().st_size


def test_check_finds_two_names_for_one_kind():
    recognizer = Recognizer()
    recognizer.teach(views("bottle", 4), "bottle")
    recognizer.teach(views("bowl", 6), "bowl")
    recognizer.teach(views("bowl", 6, seed=1), "dish")
    findings = recognizer.check()
    assert {lesson.category for found in findings for lesson in found.lessons + found.others} == {"bowl", "dish"}


def test_a_memory_is_encoded_again_in_the_background_and_old_features_go(tmp_path, monkeypatch):
    with Recognizer(file := tmp_path / "memory") as recognizer:
        recognizer.teach(views("mug", 20), "mug")
        recognizer.teach(views("bowl", 20), "bowl")
        encoder, exact = recognizer.encoder, recognizer.ask(MUG)
    Recognizer(file, "vae").close()
    edit(file, f"UPDATE cache SET owner = 'an older version' WHERE owner = '{encoder.key}'")
    edit(file, "UPDATE cache_owners SET owner = 'an older version' WHERE role LIKE 'fusion%features'")
    batches, encode = threading.Semaphore(1), type(encoder).encode

    def held_back(self, clouds):
        assert threading.current_thread() is threading.main_thread() or batches.acquire(timeout=60)
        return encode(self, clouds)

    monkeypatch.setattr(type(encoder), "encode", held_back)
    with Recognizer(file, encode_in_background=True) as recognizer:
        eventually(lambda: recognizer.views_to_encode() == 24)
        assert [recognizer.ask(cloud).best_guess for cloud in (MUG, BOWL)] == ["mug", "bowl"]
        recognizer.teach(can := views("can", 1)[0], "can")
        assert recognizer.ask(can).category == "can" and recognizer.undo()
        batches.release(9)
        eventually(lambda: not recognizer.views_to_encode())
        assert recognizer.ask(MUG) == exact
    with closing(sqlite3.connect(file)) as sql:
        owners = dict(sql.execute("SELECT owner, count(*) FROM cache GROUP BY 1"))
    assert sorted(owners.values()) == [40, 41] and encoder.key in owners


def test_a_merge_reports_a_view_that_one_taught_and_the_other_rejected(tmp_path):
    with Recognizer(tmp_path / "other") as other:
        other.teach(BOWL, "mug")
    recognizer = Recognizer()
    recognizer.teach(MUG, "mug")
    recognizer.reject(BOWL, "mug")
    [conflict] = recognizer.merge(tmp_path / "other").conflicts
    assert "rejected in the other" in conflict
