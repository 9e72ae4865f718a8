"""`ortho memory`: work on a memory file. Running nodes take in the changes at once."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show, show_counts, table
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings

MESH_VIEWS = 16
MEMORY_SUFFIXES = (".sqlite", ".db")


def add_commands(commands: Commands) -> None:
    about = "List, import, export, merge, rename and undo lessons"
    actions = commands.add_parser("memory", help=about, description=about).add_subparsers(
        required=True, metavar="ACTION"
    )
    parser = command(actions, "list", "List the categories, or one category's lessons", list_lessons, MemorySettings)
    parser.add_argument("category", nargs="?")
    about = "Teach from meshes, object clouds or a dataset (not its test split)"
    parser = command(actions, "import", about, import_lessons, MemorySettings, DatasetSettings, ModelSettings)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--category", help="The name of everything imported; by default each folder's or file's own")
    parser.set_defaults(views=MESH_VIEWS)
    parser = command(
        actions, "export", "Copy lessons to a new memory file, or to a folder of PCD files", export, MemorySettings
    )
    parser.add_argument("target", type=Path, help="A memory file if it ends in .sqlite or .db, else a folder")
    parser.add_argument("--category", action="append", default=[], help="Only this one; may be repeated")
    parser = command(actions, "merge", "Copy in the lessons of another memory file", merge, MemorySettings)
    parser.add_argument("other", type=Path)
    parser = command(actions, "rename", "Rename a category, or join it to another", rename, MemorySettings)
    parser.add_argument("category")
    parser.add_argument("new_name")
    command(actions, "remove", "Retract one lesson", remove, MemorySettings).add_argument("lesson", type=at_least(1))
    command(actions, "undo", "Take back the latest change, whatever it was", undo, MemorySettings)


def _path(arguments: Arguments) -> Path:
    return MemorySettings(arguments.memory).path


def _opened(path: Path | None) -> Any:
    from ortho_recognition.recognition.memory.memory import Memory

    return closing(Memory(path))


def _existing(name: str) -> Any:
    """Never makes a file: a default memory that is not there yet opens as an empty one."""
    return _opened(MemorySettings(name).existing_path())


def _done(arguments: Arguments, message: str, **figures: int) -> None:
    file = str(_path(arguments))
    show(arguments, {"success": True, "message": message, "memory": file, **figures}, f"{message} (memory: {file})")


def list_lessons(arguments: Arguments) -> None:
    with _existing(arguments.memory) as memory:
        if arguments.category is None:
            show_counts(arguments, memory.counts())
            return
        rows = [
            (lesson.id, lesson.time, lesson.correction, lesson.object_uuid or "")
            for lesson in memory.lessons_of([arguments.category])
        ]
    headings = ("id", "time", "correction", "object")
    show(
        arguments,
        {"success": True, "lessons": [dict(zip(headings, row, strict=True)) for row in rows]},
        table(headings, rows),
    )


def import_lessons(arguments: Arguments) -> None:
    from ortho_recognition.datasets.dataset import Dataset
    from ortho_recognition.datasets.importing import import_datasets
    from ortho_recognition.recognition.recognizer import Recognizer

    for path in arguments.paths:
        if path.suffix.lower() in MEMORY_SUFFIXES:
            raise InputError(f"{path} is a memory file: use `ortho memory merge`")
    datasets = [Dataset(path, DatasetSettings.taken_from(vars(arguments))) for path in arguments.paths]
    for dataset in datasets if arguments.category is not None else ():
        dataset.items = [replace(item, category=arguments.category) for item in dataset.items]
    with Recognizer(_path(arguments), **vars(ModelSettings.taken_from(vars(arguments)))) as recognizer:
        lessons, sizes = import_datasets(recognizer, datasets)
    skipped = sum(dataset.skipped for dataset in datasets)
    # A size in the wrong units shows here, before the robot fails to know the object.
    names = ", ".join(f"{name} ({size:.2g} m)" if size else name for name, size in sizes.items())
    message = f"imported {lessons} lessons of {names}, and skipped {skipped} files"
    if held_out := sum(item.split == "test" for dataset in datasets for item in dataset.items):
        message += f", besides the test split's {held_out}"
    _done(arguments, message, lessons=lessons, skipped=skipped)


def export(arguments: Arguments) -> None:
    from ortho_recognition.datasets.exporting import export_clouds

    if arguments.target.exists():
        raise InputError(f"{arguments.target} exists already, and is not overwritten")
    with _existing(arguments.memory) as memory:
        lessons = memory.lessons_of(arguments.category)
        if arguments.target.suffix.lower() in MEMORY_SUFFIXES:
            with _opened(arguments.target) as copy:
                copy.copy_from(memory, lessons)
        else:
            export_clouds(memory, lessons, arguments.target)
    _done(arguments, f"exported {len(lessons)} lessons to {arguments.target}", lessons=len(lessons))


def merge(arguments: Arguments) -> None:
    with _existing(str(arguments.other)) as other, _opened(_path(arguments)) as memory:
        lessons = memory.merge(other)
    _done(arguments, f"merged {lessons} new lessons", lessons=lessons)


def rename(arguments: Arguments) -> None:
    with _existing(arguments.memory) as memory:
        lessons = memory.rename(arguments.category, arguments.new_name)
    _done(arguments, f"moved {lessons} lessons", lessons=lessons)


def remove(arguments: Arguments) -> None:
    with _existing(arguments.memory) as memory:
        memory.remove(arguments.lesson)
    _done(arguments, f"removed lesson {arguments.lesson}")


def undo(arguments: Arguments) -> None:
    with _existing(arguments.memory) as memory:
        _done(arguments, f"undid: {memory.undo()}")
