"""Undo, redo, merging, restoring and the file formats."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import ortho_json, refusal
from hypothesis import given
from hypothesis import strategies as st

from ortho_recognition import ObjectCloud, OrthoError, Recognizer
from ortho_recognition.recognition.memory.backups import export_file
from ortho_recognition.recognition.memory.memory import Memory

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Two views each of three objects.
VIEWS = [ObjectCloud(np.random.default_rng(n).random((30, 3)), uuid=f"object {n // 2}") for n in range(6)]
NAMES = st.sampled_from(["mug", "mgu", "tea cup", "Tea_Cup"])
CHANGES = st.one_of(
    st.tuples(
        st.sampled_from(["teach", "correct", "reject"]), st.lists(st.sampled_from(VIEWS), min_size=1, max_size=2), NAMES
    ),
    st.tuples(st.just("rename"), NAMES, NAMES),
    st.tuples(st.just("forget"), NAMES),
    st.tuples(st.just("remove"), st.integers(1, 4)),
)
STEPS = st.lists(CHANGES | st.tuples(st.sampled_from(["undo", "redo"]), st.sampled_from([0, 0, 1, 2, 3])), max_size=10)


def apply(memory, steps):
    for name, *arguments in steps:
        with suppress(OrthoError):
            getattr(memory, name)(*arguments)
    return memory


def state(memory):
    """All but the ids, which are each file's own."""
    return sorted(lesson[1:] for lesson in memory.lessons(rejections=True))


def edit(file, script):
    with closing(sqlite3.connect(file)) as sql:
        sql.executescript(script)


def taught(path=None):
    return apply(Memory(path), [("teach", VIEWS[:2], "mgu"), ("teach", VIEWS[2:3], "bowl")])


@given(st.lists(CHANGES, max_size=10))
def test_undo_walks_back_through_every_state_and_redo_forwards(changes):
    memory = Memory()
    states = {0: state(memory)}
    for change in changes:
        apply(memory, [change])
        states[memory.version()] = state(memory)
        names = {(lesson.object_uuid, lesson.category) for lesson in memory.lessons()}
        assert len(names) == len(dict(names)), "an object has two names"
    states = list(states.values())
    for expected in states[-2::-1]:
        memory.undo()
        assert state(memory) == expected
    for expected in states[1:]:
        memory.redo()
        assert state(memory) == expected
    assert len(memory.changes()) == 3 * (len(states) - 1)


@given(STEPS, STEPS, STEPS, STEPS)
def test_memories_merged_both_ways_agree_and_a_merge_can_be_undone(shared, ours, theirs, later):
    one, other = apply(Memory(), shared), Memory()
    other.merge(one)
    for steps_here, steps_there in ((ours, theirs), (later, ours)):
        before, version = state(apply(one, steps_here)), one.version()
        one.merge(apply(other, steps_there))
        if one.version() != version:
            merged = state(one)
            assert one.undo().startswith("merge") and state(one) == before
            assert one.redo().startswith("merge") and state(one) == merged
        other.merge(one)
        assert state(one) == state(other)
        assert one.merge(other) == (0, 0, 0, [], [])


def test_undoing_a_merge_costs_the_other_memory_nothing():
    one, other = Memory(), taught()
    one.merge(other)
    one.undo()
    other.merge(one)
    assert not one.counts() and other.counts() == {"bowl": 1, "mgu": 2}
    assert one.merge(other).added == 3


def test_redo_and_the_history_survive_a_restart(tmp_path):
    taught(file := tmp_path / "memory").close()

    def say(*arguments):
        return ortho_json("memory", *arguments, "--memory", file)

    assert [say("forget", "MGU", "--request-id", "a")["lessons"] for _ in range(2)] == [2, 2]
    assert [say(action)["message"] for action in ("undo", "undo", "redo")] == [
        "undid: forget 'mgu'",
        "undid: teach 'bowl'",
        "redid: teach 'bowl'",
    ]
    changes = say("history")["changes"]
    assert [(change["description"], change["undone"]) for change in changes[3:]] == [
        ("forget 'mgu'", True),
        ("teach 'bowl'", False),
        ("teach 'mgu'", False),
    ]
    assert say("list")["categories"] == {"bowl": 1, "mgu": 2}
    assert "no change 99" in refusal("memory", "undo", 99, "--memory", file)


def test_a_named_undo_takes_back_that_change_alone():
    memory = taught()
    assert memory.undo(1) == "teach 'mgu'" and memory.counts() == {"bowl": 1}
    with pytest.raises(OrthoError, match="undone already"):
        memory.undo(1)
    memory.rename("bowl", "dish")
    with pytest.raises(OrthoError, match=r"\(rename 'bowl' to 'dish'\) came after"):
        memory.undo(2)
    with pytest.raises(OrthoError, match="give the id of an older one"):
        memory.redo()
    assert memory.redo(1) == "teach 'mgu'" and memory.counts() == {"dish": 1, "mgu": 2}


def test_a_lesson_sent_twice_counts_once_but_an_empty_change_has_its_own_undo():
    memory = taught()
    memory.teach(VIEWS[2:3], "bowl")
    assert len(memory.changes()) == 2 and memory.counts()["bowl"] == 1
    memory.teach(VIEWS[:2], "mgu")
    assert memory.undo() == "teach 'mgu'" and memory.counts() == {"bowl": 1, "mgu": 2}


def test_a_merge_carries_fixes_and_reports_only_real_conflicts(tmp_path):
    def merged(ours, theirs):
        one, other = taught(), Memory()
        other.merge(one)
        return apply(one, ours).merge(apply(other, theirs)).conflicts, one.counts()

    assert merged([], [("rename", "mgu", "mug"), ("forget", "bowl")]) == ([], {"mug": 2})
    assert merged([("rename", "mgu", "mug")], [("correct", VIEWS[:1], "mug")])[1] == {"bowl": 1, "mug": 1}
    assert merged([("rename", "mgu", "mug")], [("rename", "mgu", "Mug")]) == ([], {"bowl": 1, "mug": 2})
    [conflict], counts = merged([("rename", "mgu", "mug")], [("rename", "mgu", "cup")])
    assert "'mug' here, but 'cup' in the other" in conflict and counts == {"bowl": 1, "cup": 2}
    [conflict], counts = merged([("forget", "bowl")], [("teach", VIEWS[4:5], "bowl")])
    assert "'bowl' (lesson 4) stays" in conflict and counts["bowl"] == 1
    [conflict], _ = merged([("teach", VIEWS[4:5], "can")], [("teach", VIEWS[5:], "tin")])
    assert conflict == "one object is both 'can' (lesson 4) and 'tin' (lesson 5)"


def test_an_export_merges_like_its_source_without_the_forgotten_views(tmp_path):
    taught(tmp_path / "robot").close()
    stale = Memory(shutil.copy(tmp_path / "robot", tmp_path / "stale"))
    robot = apply(Memory(tmp_path / "robot"), [("rename", "mgu", "mug"), ("forget", "bowl")])
    export_file(robot, tmp_path / "copy.sqlite")
    copy = Memory(tmp_path / "copy.sqlite")
    assert copy.readable_cloud(VIEWS[2].digest) is None
    assert stale.merge(copy).conflicts == [] and stale.counts() == {"mug": 2}
    robot.undo()
    robot.undo()
    robot.merge(copy)
    copy.merge(robot)
    assert state(copy) == state(robot) and copy.counts() == {"bowl": 1, "mgu": 2} and copy.cloud(VIEWS[2].digest)


def test_a_backup_copied_over_an_open_memory_is_noticed(tmp_path, caplog):
    taught(file := tmp_path / "robot").close()
    apply(Memory(shutil.copy(file, tmp_path / "laptop")), [("teach", VIEWS[4:5], "can")]).close()
    with Recognizer(file) as recognizer:
        recognizer.memory.teach(VIEWS[5:], "hat")
        recognizer.categories()
        shutil.copyfile(tmp_path / "laptop", file)
        recognizer.teach(VIEWS[3], "bowl")
        assert recognizer.categories() == {"bowl": 2, "can": 1, "mgu": 2} and "ortho memory restore" in caplog.text
        assert {key.category for key in recognizer.resembling(recognizer.encode(VIEWS[5:])[0], 9)} == {
            "bowl",
            "can",
            "mgu",
        }
        recognizer.memory.database.require_sound()
        for half_copied in (b"", file.read_bytes()[:20_000]):
            file.write_bytes(half_copied)
            with pytest.raises(OrthoError, match=r"empty|malformed"):
                recognizer.teach(VIEWS[5], "hat")
            assert file.read_bytes() == half_copied


def test_restore_is_one_change_mends_views_and_sets_a_ruined_file_aside(tmp_path):
    memory = taught(file := tmp_path / "memory")
    backed_up, backup = state(memory), shutil.copy(file, tmp_path / "backup")
    newer = state(apply(memory, [("forget", "mgu"), ("teach", VIEWS[4:], "can")]))
    edit(file, f"UPDATE clouds SET arrays = x'00' WHERE digest = x'{VIEWS[2].digest.hex()}'")
    ortho_json("memory", "restore", backup, "--memory", file)
    assert state(memory) == backed_up and memory.cloud(VIEWS[2].digest)
    assert memory.undo() == "restore backup" and state(memory) == newer
    file.write_bytes(ruin := b"ruined" * 999)
    assert "kept as" in ortho_json("memory", "restore", backup, "--memory", file)["message"]
    assert state(memory) == backed_up and [path.read_bytes() for path in tmp_path.glob("*.damaged-*")] == [ruin]


def test_a_memory_of_format_1_opens_whole(tmp_path):
    recognizer = Recognizer(shutil.copy(FIXTURES / "memory-format-1.sqlite", tmp_path))
    assert recognizer.categories() == {"bottle": 1, "tasse à café": 1}
    assert [lesson.id for lesson in recognizer.lessons()] == [1, 4]
    for lesson in recognizer.memory.lessons():
        assert recognizer.ask(recognizer.memory.cloud(lesson.digest)).category == lesson.category
    assert [recognizer.undo() for _ in range(2)] == ["forget 'bowl'", "correct to 'tasse à café'"]
    assert recognizer.categories() == {"bottle": 1, "bowl": 1, "mgu": 1}


def test_copies_of_a_format_1_file_merge_and_keep_every_lesson(tmp_path):
    one, other = (shutil.copy(FIXTURES / "memory-format-1.sqlite", tmp_path / name) for name in "ab")
    add = "INSERT INTO lessons SELECT NULL, '{}', digest, NULL, 0, 6, NULL FROM lessons WHERE id = {};"
    action = "INSERT INTO actions VALUES (6, '{}', '2027-01-03T00:00:00Z');"
    edit(one, action.format("rename") + "UPDATE lessons SET retracted_by = 6 WHERE id = 1;" + add.format("flask", 1))
    names = ("soup_bowl", "soup bowl", "soup bowl", "(unknown)", "\u200d")
    edit(other, action.format("add 5 lessons") + "".join(add.format(name, 2) for name in names))
    content, one = other.read_bytes(), Memory(one)
    assert one.lessons("flask")[0].time == "2027-01-02T15:26:09Z"
    one.merge(Memory(other, read_only=True))
    assert other.read_bytes() == content
    other = Memory(other)
    assert sum(other.counts().values()) == 7 and other.merge(one).conflicts == []
    assert state(one) == state(other) and sorted(one.counts().values()) == [1, 1, 1, 1, 3] and "flask" in one.counts()
    assert one.forget("Soup Bowl") == 3


def test_a_memory_of_format_2_opens_whole(tmp_path):
    recognizer = Recognizer(shutil.copy(FIXTURES / "memory-format-2.sqlite", tmp_path))
    lessons = recognizer.lessons()
    assert [(lesson.category, lesson.source, lesson.rejection) for lesson in lessons] == [
        ("mustard_bottle", "camera", False),
        ("tasse à café", "camera", False),
        ("tasse à café", "camera", True),
        ("box", "photo", False),
        ("can", "camera", False),
    ]
    answers = [recognizer.ask(recognizer.memory.cloud(lesson.digest)) for lesson in lessons[:3]]
    assert [answer.category == lesson.category for answer, lesson in zip(answers, lessons, strict=False)] == [1, 1, 0]
    assert recognizer.memory.cloud(lessons[3].digest).is_photo
    assert recognizer.redo() == "teach 'bowl'" and recognizer.undo() == "teach 'bowl'"
    assert recognizer.undo() == "merge laptop.sqlite" and "can" not in recognizer.categories()
