import numpy as np
import pytest
from helpers import KINDS, lineup, views
from hypothesis import given
from hypothesis import strategies as st

from ortho_recognition import ObjectCloud, Recognizer, Segmenter
from ortho_recognition.recognition.active_lessons import quota
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.partial_views import partial_view
from ortho_recognition.simulation.shapes import generate

RED, YELLOW, WHITE = (190, 25, 30), (235, 215, 50), (235, 235, 235)
LESSONS = [(cloud, kind) for kind in KINDS for cloud in views(kind, 40)]


def answers(recognizer):
    return [recognizer.ask(cloud) for kind in (*KINDS, "hat") for cloud in views(kind, 2, seed=1)]


def painted(kind, color, view):
    return partial_view(
        Body(generate(kind, np.random.default_rng(0), color), kind, yaw=0.4), np.random.default_rng(view), azimuth=-1.5
    )


def test_colour_tells_twins_apart_but_does_not_overrule_shape():
    recognizer = Recognizer()
    for kind, color, name in (
        ("can", RED, "cola"),
        ("can", YELLOW, "lemonade"),
        ("mug", RED, "mug"),
        ("bowl", WHITE, "bowl"),
    ):
        recognizer.teach(painted(kind, color, 0), name)
    for view in range(1, 6):
        asked = (painted("can", RED, view), painted("can", YELLOW, view), painted("mug", WHITE, view))
        assert [recognizer.ask(cloud).category for cloud in asked] == ["cola", "lemonade", "mug"]


def test_size_tells_twins_apart_only_where_it_is_metric():
    recognizer, (first, second) = Recognizer(), (painted("bowl", WHITE, view) for view in (0, 1))
    recognizer.teach(ObjectCloud(first.points, up=first.up), "bowl")
    recognizer.teach(ObjectCloud(3 * first.points, up=first.up), "basin")
    assert [recognizer.ask(ObjectCloud(scale * second.points, up=second.up)).category for scale in (1, 3)] == [
        "bowl",
        "basin",
    ]
    assert recognizer.ask(ObjectCloud(3 * second.points, up=second.up, metric=False)).confidence < 0.55


def test_lessons_with_and_without_colour_mix():
    recognizer = Recognizer()
    recognizer.teach([ObjectCloud(cloud.points, up=cloud.up) for cloud in views("bottle", 3)], "bottle")
    recognizer.teach(views("bowl", 3), "bowl")
    for kind in ("bottle", "bowl"):
        cloud = views(kind, 1, seed=1)[0]
        assert {recognizer.ask(each).category for each in (cloud, ObjectCloud(cloud.points, up=cloud.up))} == {kind}


@pytest.mark.parametrize("budget", [pytest.param(20_000, marks=pytest.mark.long), 30])
def test_teaching_order_and_restarts_do_not_matter(budget, tmp_path):
    forwards, shuffled = Recognizer(budget=budget), Recognizer(tmp_path / "memory", budget=budget)
    for kind in KINDS:
        forwards.teach(views(kind, 40), kind)
    for index in np.random.default_rng(0).permutation(len(LESSONS)):
        shuffled.teach(*LESSONS[index])
    assert answers(forwards) == answers(shuffled) == answers(Recognizer(tmp_path / "memory", budget=budget))
    assert sum(shuffled.categories().values()) == 160 and len(shuffled._learner.keys) <= budget


@pytest.mark.parametrize("budget", [20_000, 9])
def test_forgetting_and_undoing_equal_never_having_taught(budget):
    recognizer = Recognizer(budget=budget)
    for kind in KINDS:
        recognizer.teach(views(kind, 8), kind)
    before = answers(recognizer)
    recognizer.teach(views("hat", 3), "hat")
    with_hats = answers(recognizer)
    recognizer.forget("hat")
    assert answers(recognizer) == before != with_hats
    assert recognizer.undo() == "forget 'hat'" and answers(recognizer) == with_hats
    recognizer.undo()
    recognizer.correct(views("mug", 8)[0], "beaker")
    assert recognizer.ask(views("mug", 8)[0]).category == "beaker"
    recognizer.undo()
    assert answers(recognizer) == before


def test_one_example_holds_its_own_beside_a_thousand():
    recognizer, rng = Recognizer(), np.random.default_rng(0)
    recognizer.teach([ObjectCloud(c.points * rng.uniform(0.9, 1.1), up=c.up) for c in views("cup", 40) * 25], "cup")
    recognizer.teach(views("can", 1), "can")
    assert sum(recognizer.ask(cloud).category == "can" for cloud in views("can", 10, seed=1)) >= 8
    assert all(recognizer.ask(cloud).category == "cup" for cloud in views("cup", 10, seed=1))


def test_one_mug_does_not_name_a_bowl():
    recognizer, (mug, bowl, _) = Recognizer(), Segmenter().segment(lineup()[0].frame()).objects
    recognizer.teach(mug, "mug")
    assert recognizer.ask(bowl).category is None


def test_what_was_never_taught_is_unknown():
    recognizer = Recognizer()
    for kind in KINDS:
        recognizer.teach(views(kind, 3), kind)
    strangers = [cloud for kind in ("banana", "ball", "cone", "hammer", "vase") for cloud in views(kind, 4)]
    assert sum(recognizer.ask(cloud).category is not None for cloud in strangers) <= 2


@given(st.lists(st.integers(0, 60), min_size=1, max_size=12), st.integers(1, 300))
def test_the_quota_is_the_largest_that_fits(sizes, budget):
    limit = quota(sizes, budget)
    assert np.minimum(sizes, limit).sum() <= budget or limit == 1
    assert limit >= max(sizes) or np.minimum(sizes, limit + 1).sum() > budget
