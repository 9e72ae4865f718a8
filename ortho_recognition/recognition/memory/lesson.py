"""A lesson, and how a person is told about some."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import count
from typing import NamedTuple

LISTED_IDS = 8


class Lesson(NamedTuple):
    """One view of one object with its name or, if it is a `rejection`, with a name that it does not have.

    `source` is camera, photo, mesh, file or library; it is empty where an old memory did not record it.
    """

    id: int
    category: str
    digest: bytes
    object_uuid: str | None
    correction: bool
    time: str
    source: str
    rejection: bool


def free_slot(wanted: str, taken: Container[str]) -> str:
    """The same in every memory that has the same slots of a view taken, so that their lessons pair up in a merge."""
    return next(slot for number in count() if (slot := f"{wanted}#{number}" if number else wanted) not in taken)


def counted(number: int, noun: str = "lesson") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(lessons: Iterable[Lesson]) -> str:
    """Such as: 'mgu' (lessons 3, 4) and 'cup' (lesson 9)."""
    groups = defaultdict(list)
    for lesson in sorted(lessons):
        groups[f"{'not ' * lesson.rejection}'{lesson.category}'"].append(str(lesson.id))
    return " and ".join(
        f"{name} (lesson{'s' * (len(ids) > 1)} {', '.join(ids[:LISTED_IDS])}"
        + (f" and {len(ids) - LISTED_IDS} more)" if len(ids) > LISTED_IDS else ")")
        for name, ids in groups.items()
    )
