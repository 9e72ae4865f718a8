"""Protocols on real objects: which views are taught under which names, and which are then asked about."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from numpy.random import Generator

from ortho_recognition.datasets.scene_objects import KnownView


class Trial(NamedTuple):
    """Indices into a list of views, and what the teacher would call each view's object."""

    lessons: list[int]
    questions: list[int]
    name_of: Callable[[KnownView], str]


def by_instance(view: KnownView) -> str:
    return view.instance


def by_category(view: KnownView) -> str:
    return view.category


def other_scenes(views: list[KnownView], lessons: int, rng: Generator) -> Trial:
    """Each object gets a name of its own, is taught from one scene, and is asked about in every other."""
    taught, asked = list[int](), list[int]()
    for rows in _grouped(views, range(len(views)), by_instance):
        scenes = _grouped(views, rows, lambda view: view.scene)
        taught += rng.permutation(scenes.pop(rng.integers(len(scenes))))[:lessons].tolist()
        asked += [row for scene in scenes for row in scene]
    return Trial(taught, asked, by_instance)


def other_objects(views: list[KnownView], lessons: int, rng: Generator) -> Trial:
    """Each category is taught from one object, and asked about on all its others."""
    taught, asked = list[int](), list[int]()
    for rows in _grouped(views, range(len(views)), by_category):
        objects = _grouped(views, rows, by_instance)
        taught += rng.permutation(objects.pop(rng.integers(len(objects))))[:lessons].tolist()
        asked += [row for one in objects for row in one]
    return Trial(taught, asked, by_category)


def half_untaught(views: list[KnownView], lessons: int, rng: Generator) -> Trial:
    """As `other_scenes`, but half of the objects are never taught, and are asked about in every view."""
    trial, objects = other_scenes(views, lessons, rng), sorted({view.instance for view in views})
    untaught = set(rng.permutation(objects)[: len(objects) // 2].tolist())
    asked = {*trial.questions, *(row for row, view in enumerate(views) if view.instance in untaught)}
    return Trial([row for row in trial.lessons if views[row].instance not in untaught], sorted(asked), by_instance)


def _grouped(views: list[KnownView], rows: Iterable[int], key: Callable[[KnownView], str]) -> list[list[int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(views[row])].append(row)
    return list(groups.values())
