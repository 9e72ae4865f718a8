"""`ortho memory`: work on a memory file. Running nodes take in the changes at once."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ortho_recognition.cli.operations import add_fields, given_fields, show_reply
from ortho_recognition.cli.options import Arguments, Commands, add_namespace, command
from ortho_recognition.cli.output import show
from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.datasets.settings import IMPORTED, DatasetSettings
from ortho_recognition.recognition.memory.in_use import meant_memory
from ortho_recognition.recognition.memory.lesson import Lesson, counted, listed
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.operations import OPERATIONS, Reply

if TYPE_CHECKING:
    from ortho_recognition.recognition.memory.memory import Memory
    from ortho_recognition.recognition.recognizer import Recognizer


def add_commands(commands: Commands) -> None:
    about = "Look into the memory file, change it, and move lessons in and out"
    actions = commands.add_parser("memory", help=about, description=about).add_subparsers(
        required=True, metavar="ACTION"
    )
    parser = command(actions, "list", "List the categories, or one category's lessons", list_lessons, MemorySettings)
    parser.add_argument("category", nargs="?")
    for name, operation in OPERATIONS.items():
        if operation.file_command not in ("", "list"):
            groups = (MemorySettings, ModelSettings) if operation.slow else (MemorySettings,)
            add_fields(
                command(actions, operation.file_command, operation.about, partial(operate, name), *groups), operation
            )
    actions.choices["check"].add_argument("--pictures", type=Path, help="Save the lessons' pictures here, as ID.png")

    about = "Teach from meshes, object clouds, photos, an exported folder or a dataset (not its test split)"
    parser = command(actions, "import", about, import_files, MemorySettings, DatasetSettings, ModelSettings)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--category", help="The name of everything imported; by default each folder's or file's own")
    parser.set_defaults(**IMPORTED)
    parser = command(actions, "export", "Copy lessons to a new memory file or folder", export, MemorySettings)
    parser.add_argument("target", type=Path, help="A memory file if it ends in .sqlite or .db, else a folder")
    parser.add_argument("--category", action="append", default=[], help="Only this one; may be repeated")
    parser = command(actions, "merge", "Take in the changes of another memory file", merge, MemorySettings)
    parser.add_argument("other", type=Path)
    parser = command(actions, "restore", "Go back to the lessons of a backup", restore, MemorySettings)
    parser.add_argument("backup", type=Path)
    for parser in actions.choices.values():
        add_namespace(parser)


class FileBench(ExitStack):
    """The memory that a command means, with the model loaded only if it is needed. It is made only if `create`."""

    def __init__(self, arguments: Arguments, create: bool = False) -> None:
        super().__init__()
        self._arguments, self._create = arguments, create
        self._settings = meant_memory(arguments.memory, arguments.namespace)
        self.path = self._settings.path

    @cached_property
    def memory(self) -> Memory:
        from ortho_recognition.recognition.memory.memory import Memory

        return self.enter_context(closing(Memory(self._path_to_open())))

    @cached_property
    def recognizer(self) -> Recognizer:
        from ortho_recognition.recognition.recognizer import Recognizer

        model = ModelSettings.taken_from(vars(self._arguments))
        return self.enter_context(Recognizer(self._path_to_open(), **vars(model)))

    @contextmanager
    def editing(self) -> Iterator[Memory]:
        with self.memory.database.transaction(write=True):
            yield self.memory

    def shown(self, *_: object, **__: object) -> NoReturn:
        raise UnavailableError("only a running node sees objects")

    photo = shown

    def report(self, name: str, reply: Reply) -> None:
        if self._settings.memory and not self._arguments.memory:
            print(f"using the running node's memory, {self.path}", file=sys.stderr)
        show_reply(self._arguments, name, reply | {"memory": str(self.path)}, f" (memory: {self.path})")

    def done(self, message: str, conflicts: Sequence[str] = (), damaged: Sequence[Lesson] = (), **figures: int) -> None:
        notes = [f"conflict: {conflict}" for conflict in conflicts]
        notes += [f"damaged, and so left out: {listed(damaged)}"] if damaged else []
        result = {"success": True, "message": "\n".join([message, *notes]), "memory": str(self.path), **figures}
        problems = {"conflicts": list(conflicts), "damaged": [lesson.id for lesson in damaged]}
        show(self._arguments, result | problems, "\n".join([f"{message} (memory: {self.path})", *notes]))

    def _path_to_open(self) -> Path | None:
        return self.path if self._create else self._settings.existing_path()


def operate(name: str, arguments: Arguments) -> None:
    operation = OPERATIONS[name]
    with FileBench(arguments) as bench:
        reply = operation.perform(bench, given_fields(arguments, operation), getattr(arguments, "request_id", ""))
        if folder := getattr(arguments, "pictures", None):
            _save_pictures(
                bench.memory, [x for found in reply["findings"] for x in found.lessons + found.others], folder
            )
        bench.report(name, reply)


def list_lessons(arguments: Arguments) -> None:
    with FileBench(arguments) as bench:
        fields = {} if arguments.category is None else {"category": bench.memory.existing_name(arguments.category)}
        name = "list_lessons" if fields else "list_categories"
        bench.report(name, OPERATIONS[name].perform(bench, fields))


def import_files(arguments: Arguments) -> None:
    from ortho_recognition.datasets.importing import import_lessons, require_importable

    require_importable(arguments.paths)  # before a typo has made a memory file
    with FileBench(arguments, create=True) as bench:
        settings = DatasetSettings.taken_from(vars(arguments))
        found = import_lessons(bench.recognizer, arguments.paths, settings, arguments.category)
        # A size in the wrong units shows here, before the robot fails to know the object.
        names = ", ".join(f"{name} ({size:.2g} m)" if size else name for name, size in found.sizes.items())
        message = f"imported {found.lessons} lessons of {names}, and skipped {found.skipped} files"
        message += f", besides the test split's {found.held_out}" if found.held_out else ""
        bench.done(message, found.conflicts, lessons=found.lessons, skipped=found.skipped)


def export(arguments: Arguments) -> None:
    from ortho_recognition.datasets.exporting import export_lessons

    with FileBench(arguments) as bench:
        lessons, damaged = export_lessons(bench.memory, arguments.target, arguments.category)
        bench.done(f"exported {counted(lessons)} to {arguments.target}", damaged=damaged, lessons=lessons)


def merge(arguments: Arguments) -> None:
    from ortho_recognition.recognition.memory.backups import opened_to_read

    with opened_to_read(arguments.other) as other, FileBench(arguments, create=True) as bench:
        version = bench.memory.version()
        added, renamed, retracted, conflicts, damaged = bench.memory.merge(other)
        message = f"merged {counted(added, 'new lesson')}, renamed {renamed} and retracted {retracted}"
        message += "; nothing was new, so this is no change to undo" if bench.memory.version() == version else ""
        bench.done(message, conflicts, damaged, lessons=added, renamed=renamed, retracted=retracted)


def restore(arguments: Arguments) -> None:
    from ortho_recognition.recognition.memory.backups import restore_file

    with FileBench(arguments) as bench:
        damaged, aside = restore_file(bench.path, arguments.backup)
        lessons = sum(bench.memory.counts().values())
        way_back = f"the damaged file is kept as {aside}" if aside else "`ortho memory undo` takes this back"
        bench.done(f"restored {counted(lessons)} from {arguments.backup}; {way_back}", damaged=damaged, lessons=lessons)


def _save_pictures(memory: Memory, lessons: list[Lesson], folder: Path) -> None:
    from ortho_recognition.io.messages.images import encode_image
    from ortho_recognition.recognition.views.thumbnails import thumbnail

    folder.mkdir(parents=True, exist_ok=True)
    for lesson in lessons:
        if cloud := memory.readable_cloud(lesson.digest):
            (folder / f"{lesson.id}.png").write_bytes(encode_image(thumbnail(cloud), ".png"))
