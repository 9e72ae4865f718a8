"""Memory files out and back in, each whole or not at all."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.memory.database import DamageError
from ortho_recognition.recognition.memory.lesson import Lesson
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.memory.merging import copy_lessons


class Exported(NamedTuple):
    """How many lessons were written, rejections included, and those that were left out for their damaged views."""

    lessons: int
    damaged: list[Lesson]


def opened_to_read(path: str | Path) -> "closing[Memory]":
    if not Path(path).expanduser().is_file():
        raise InputError(f"there is no memory file {path}")
    return closing(Memory(path, read_only=True))


@contextmanager
def appearing_whole(target: Path) -> Iterator[Path]:
    """A path for a new file or folder, which becomes `target` only if the block ends well."""
    if os.path.lexists(target):
        raise InputError(f"{target} exists already, and is not overwritten")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-export-", dir=target.parent) as scratch:
        yield (made := Path(scratch, target.name))
        for path in (made, *made.rglob("*")):
            _sync(path)
        made.rename(target)
    _sync(target.parent)


def export_file(memory: Memory, target: Path, categories: Sequence[str] = ()) -> Exported:
    with appearing_whole(target) as made, closing(Memory(made)) as copy, memory.database.transaction():
        lessons = memory.lessons_of(categories)
        damaged = copy_lessons(copy, memory, lessons, whole=not categories)
    return Exported(len(lessons) - len(damaged), damaged)


def restore_file(path: Path, backup: Path) -> tuple[list[Lesson], Path | None]:
    """As `Memory.restore`, but a file too damaged for that is set aside. Also returns where it was put."""
    with opened_to_read(backup) as source:
        try:
            with closing(Memory(path)) as memory:
                memory.database.require_sound()
                return memory.restore(source), None
        except DamageError:
            path = path.resolve()
        aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        with tempfile.TemporaryDirectory(prefix=".unfinished-restore-", dir=path.parent) as scratch:
            with closing(Memory(Path(scratch, path.name))) as fresh:
                damaged = fresh.merge(source).damaged
            path.rename(aside)
            Path(scratch, path.name).rename(path)
    _sync(path.parent)
    return damaged, aside


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
