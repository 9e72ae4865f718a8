"""The operations on a memory, each defined once. The commands, the ROS services and the page's API follow from this.

An operation's arguments are named in FIELDS. Its reply is a mapping, which a service's response mirrors. Light to
import, since the command line's help needs it.
"""

from __future__ import annotations

import inspect
import json
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from ortho_recognition.recognition.memory.lesson import counted, listed

if TYPE_CHECKING:
    from ortho_recognition.core.answer import Answer
    from ortho_recognition.core.arrays import Array
    from ortho_recognition.core.cloud import ObjectCloud
    from ortho_recognition.recognition.memory.memory import Memory
    from ortho_recognition.recognition.recognizer import Recognizer

Reply = dict[str, Any]
NEAREST_LESSONS = 5


class Field(NamedTuple):
    kind: type
    label: str
    about: str


FIELDS = {
    "object_id": Field(int, "ID", "From `ortho objects`; 0 is the one clicked in RViz"),
    "category": Field(str, "CATEGORY", "In any spelling"),
    "new_name": Field(str, "NEW_NAME", "If it is another category's, the two are joined"),
    "lesson_id": Field(int, "LESSON", "From `ortho memory list CATEGORY`"),
    "change_id": Field(int, "CHANGE", "From the history; by default the next in turn"),
    "image": Field(bytes, "PHOTO", "A JPEG or PNG file that shows one object"),
    "skip": Field(int, "N", "Leave out the newest N"),
    "count": Field(int, "N", "List no more than N; 0 lists all"),
}


class Shown(NamedTuple):
    """An object that a camera has seen, with the uuids of the other objects that were in view beside it."""

    id: int
    views: list[ObjectCloud]
    features: Array
    answer: Answer
    in_view: bool
    bystanders: Collection[str | None]


class Workbench(Protocol):
    """What an operation works on: a running node, or for some operations just a file."""

    @property
    def memory(self) -> Memory: ...

    @property
    def recognizer(self) -> Recognizer: ...

    def editing(self) -> AbstractContextManager[Memory]: ...

    def shown(self, object_id: int, keep: bool = False) -> Shown: ...

    def photo(self, image: bytes) -> ObjectCloud: ...


class Questioner(Protocol):
    """A running node, which knows the objects in view."""

    def questions(self) -> Reply: ...


@dataclass(frozen=True)
class Operation:
    """
    Attributes:
        method: Its name on `Recognizer`.
        command: Its command, `ortho COMMAND`, which goes through the running node.
        file_command: Its command on a file, `ortho memory FILE_COMMAND`.
        changes: Whether it alters the memory. It then also takes a `request_id`, and replies with its `change_id`.
        slow: Whether it may take minutes on a large memory.
    """

    run: Callable[..., Reply]
    method: str
    command: str = ""
    file_command: str = ""
    changes: bool = False
    slow: bool = False

    @property
    def about(self) -> str:
        return (self.run.__doc__ or "").rstrip(".")

    @property
    def parameters(self) -> dict[str, bool]:
        """Each field's name, and whether it is required."""
        _, *parameters = inspect.signature(self.run).parameters.values()
        return {parameter.name: parameter.default is parameter.empty for parameter in parameters}

    def perform(self, bench: Workbench, fields: Mapping[str, object], request_id: str = "") -> Reply:
        """A change that comes again with the same `request_id` is not made again, and gets its first reply."""
        if not self.changes:
            return self.run(bench, **fields)
        content = json.dumps(fields, sort_keys=True, default=zlib.crc32)
        request = f"{request_id} {self.run.__name__} {zlib.crc32(content.encode())}"
        with bench.editing() as memory:
            if request_id and (earlier := memory.reply_to(request)):
                return earlier
            reply = self.run(bench, **fields) | {"change_id": memory.version()}
            if request_id:
                memory.keep_reply(request, reply)
        return reply


def teach(bench: Workbench, object_id: int, category: str) -> Reply:
    """Name an object in view."""
    return _tell(bench, "teach", object_id, category, "taught object {} as '{}'")


def correct(bench: Workbench, object_id: int, category: str) -> Reply:
    """Name an object, and retract the other names that it was given, under earlier ids too."""
    return _tell(bench, "correct", object_id, category, "corrected object {} to '{}'")


def reject(bench: Workbench, object_id: int, category: str) -> Reply:
    """Say that an object is not of a category."""
    return _tell(bench, "reject", object_id, category, "noted that object {} is not '{}'")


def _tell(
    bench: Workbench, what: Literal["teach", "correct", "reject"], object_id: int, category: str, done: str
) -> Reply:
    shown = bench.shown(object_id)
    told = bench.recognizer.tell(what, shown.views, category, shown.features, shown.bystanders)
    message = f"{done.format(shown.id, told.category)} (views: {len(shown.views)})"
    if told.retracted:
        message += f", and retracted {listed(told.retracted)}"
    elif what == "correct" and shown.answer.category not in (None, told.category):
        message += f". The lessons of '{shown.answer.category}' stay, since none is evidently of this object"
    return {"message": message}


def teach_photo(bench: Workbench, image: bytes, category: str) -> Reply:
    """Teach from an ordinary photo."""
    told = bench.recognizer.tell("teach", bench.photo(image), category)
    retracted = f", and retracted {listed(told.retracted)}" if told.retracted else ""
    return {"message": f"taught the photo as '{told.category}'{retracted}"}


def inspect_object(bench: Workbench, object_id: int) -> Reply:
    """Show an object's scores and nearest lessons, and keep its views so that it can be taught after it has left."""
    shown, nearest = bench.shown(object_id, keep=True), []
    for key in bench.recognizer.resembling(shown.features[-1], NEAREST_LESSONS):
        of_view = bench.memory.lessons_of_views([key.digest])
        nearest += [lesson for lesson in of_view if lesson.category == key.category and not lesson.rejection][:1]
    return {
        "view": shown.views[-1],
        "nearest": nearest,
        "in_view": shown.in_view,
        "category": shown.answer.category or "",
        "confidence": float(shown.answer.confidence),
        "categories": [name for name, _ in shown.answer.ranking],
        "scores": [score for _, score in shown.answer.ranking],
    }


def suggest(bench: Questioner) -> Reply:
    """List the unknown and doubted objects with guesses at their names, the most useful question first."""
    return bench.questions()


def list_categories(bench: Workbench) -> Reply:
    """List what has been taught."""
    counts = bench.memory.counts()
    return {"names": list(counts), "counts": list(counts.values())}


def list_lessons(bench: Workbench, category: str, skip: int = 0, count: int = 0) -> Reply:
    """List a category's lessons and rejections, newest first."""
    lessons = bench.memory.lessons(category, rejections=True)[::-1]
    page = lessons[skip:][: count or None]
    return {"category": bench.memory.spelling(category), "lessons": page, "total": len(lessons)}


def forget(bench: Workbench, category: str) -> Reply:
    """Forget a category."""
    name = bench.memory.existing_name(category)
    lessons = bench.memory.forget(name)
    return {"message": f"forgot '{name}' (lessons: {lessons})", "lessons": lessons}


def rename(bench: Workbench, category: str, new_name: str) -> Reply:
    """Rename a category, or join it to another."""
    name, before = bench.memory.existing_name(category), bench.memory.counts()
    lessons, new_name = bench.memory.rename(name, new_name), bench.memory.spelling(new_name)
    joined = f", which had {counted(before[new_name])} of its own" if new_name in before.keys() - {name} else ""
    return {"message": f"renamed '{name}' to '{new_name}'{joined} (lessons moved: {lessons})", "lessons": lessons}


def remove_lesson(bench: Workbench, lesson_id: int) -> Reply:
    """Retract one lesson or rejection."""
    return {"message": f"removed lesson {lesson_id} of '{bench.memory.remove(lesson_id).category}'"}


def undo_change(bench: Workbench, change_id: int = 0) -> Reply:
    """Take back a change, by default the latest."""
    return {"message": f"undid: {bench.memory.undo(change_id)}"}


def redo_change(bench: Workbench, change_id: int = 0) -> Reply:
    """Bring back a change that was undone, by default the last one."""
    return {"message": f"redid: {bench.memory.redo(change_id)}"}


def history(bench: Workbench, skip: int = 0, count: int = 0) -> Reply:
    """List the changes, newest first."""
    with bench.memory.database.transaction():
        to_undo, to_redo = ([change] if change else [] for change in bench.memory.in_turn())
        return {"changes": bench.memory.changes(count or -1, skip), "to_undo": to_undo, "to_redo": to_redo}


def check(bench: Workbench) -> Reply:
    """List suspect lessons, confusable categories and damaged views."""
    waiting = bench.recognizer.views_to_encode()
    findings = bench.recognizer.check()
    unchecked = f", but {counted(waiting, 'view')} still had to be encoded and were not compared" if waiting else ""
    return {"message": f"found {counted(len(findings), 'thing')} to look at{unchecked}", "findings": findings}


# By the name of each one's service.
OPERATIONS = {
    "teach": Operation(teach, "teach", "teach", changes=True),
    "correct": Operation(correct, "correct", "correct", changes=True),
    "reject": Operation(reject, "reject", "reject", changes=True),
    "teach_photo": Operation(teach_photo, "teach", "teach-photo", changes=True),
    "inspect": Operation(inspect_object, "resembling", "inspect"),
    "suggest": Operation(suggest, "suggest", "suggest"),
    "list_categories": Operation(list_categories, "categories", "categories", "list"),
    "list_lessons": Operation(list_lessons, "lessons", file_command="list"),
    "forget": Operation(forget, "forget", "forget", "forget", changes=True),
    "rename": Operation(rename, "rename", "rename", "rename", changes=True),
    "remove_lesson": Operation(remove_lesson, "remove", file_command="remove", changes=True),
    "undo_change": Operation(undo_change, "undo", "undo", "undo", changes=True),
    "redo_change": Operation(redo_change, "redo", "redo", "redo", changes=True),
    "history": Operation(history, "history", "history", "history"),
    "check": Operation(check, "check", file_command="check", slow=True),
}
