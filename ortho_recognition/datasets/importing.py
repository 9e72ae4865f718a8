"""Lessons in from datasets, meshes, photos and exported folders."""

import json
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import safetensors.numpy
from safetensors import SafetensorError

from ortho_recognition.core.category import category_key, category_name, same_category
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import read_whole
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.exporting import LESSON_SUFFIX, folder_name, readable_twin
from ortho_recognition.datasets.layout import files_under
from ortho_recognition.datasets.settings import IMPORTED, DatasetSettings
from ortho_recognition.io.files.geometry import MESH_SUFFIXES
from ortho_recognition.recognition.memory.cache import Cache
from ortho_recognition.recognition.memory.history import now
from ortho_recognition.recognition.memory.lesson import Lesson, counted, listed
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.memory.merging import copy_features
from ortho_recognition.recognition.memory.settings import MEMORY_SUFFIXES
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.views.object_frame import align

Views = list[tuple[Lesson, ObjectCloud]]  # those of one file


@dataclass
class Imported:
    """
    Attributes:
        lessons: How many were new.
        sizes: Each category's longest side in metres, or 0 where it has no size.
        conflicts: A sentence for each way in which the import contradicts the memory, or itself.
        skipped: How many files gave no object.
        held_out: How many were left out as a dataset's test split.
    """

    lessons: int = 0
    sizes: dict[str, float] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)
    skipped: int = 0
    held_out: int = 0


def import_lessons(
    recognizer: Recognizer, paths: Sequence[Path], settings: DatasetSettings | None = None, category: str | None = None
) -> Imported:
    """As one change, which one undo takes back. `category` replaces every folder's and file's own name."""
    result, settings = Imported(), settings or DatasetSettings.taken_from(IMPORTED)
    name = None if category is None else category_name(category)
    require_importable(paths)
    files = (views for path in paths for views in _read(path, settings, name, result))
    # Rendering and encoding go to a scratch memory, so that a running node is locked out only for the copy.
    with tempfile.TemporaryDirectory() as folder, closing(Memory(Path(folder, "import.sqlite"))) as scratch:
        with scratch.database.transaction(write=True):
            lessons, twins = _stage(recognizer, scratch, files, result)
        if not lessons:
            raise InputError("there is nothing to import outside the test split")
        with recognizer.editing() as memory:
            views = ((lesson, scratch.cloud(lesson.digest, lesson.object_uuid)) for lesson in lessons)
            told = memory.add(views, f"import {_printable(paths)}")
            for lesson in lessons:
                copy_features(memory, scratch, lesson.digest)
    result.lessons = told.added
    if told.retracted:
        result.conflicts.append(f"the same views were {listed(told.retracted)}, which the import has replaced")
    for new_name, same in twins.items():
        if same := same.difference(told.retracted):
            result.conflicts.append(f"'{new_name}' seems to be the same object as {listed(same)}; both names stay")
    return result


def require_importable(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix.lower() in MEMORY_SUFFIXES:
            raise InputError(f"{path} is a memory file: use `ortho memory merge`")
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")


def _stage(
    recognizer: Recognizer, scratch: Memory, files: Iterable[Views], result: Imported
) -> tuple[list[Lesson], dict[str, set[Lesson]]]:
    """The lessons to add and, by their category, the memory's lessons that show their objects under other names."""
    cache = Cache(scratch.database, recognizer.encoder.key)
    twins: dict[str, set[Lesson]] = defaultdict(set)
    staged: dict[object, Lesson] = {}
    clashes: dict[tuple[str, str], int] = defaultdict(int)
    for views in files:
        clouds = [cloud for _, cloud in views]
        cache.put_features(clouds, features := recognizer.encode(clouds))
        for (lesson, cloud), row in zip(views, features, strict=True):
            scratch.store_view(cloud)
            name = lesson.category
            first = staged.setdefault((cloud.digest, lesson.rejection and category_key(name)), lesson)
            if not same_category(first.category, name):
                clashes[first.category, name] += 1
            elif not lesson.rejection:
                size = float(align(cloud).size.max()) if cloud.metric else 0.0
                result.sizes[name] = max(size, result.sizes.get(name, 0))
                same = recognizer.lessons_of_same_object(row)
                twins[name].update(twin for twin in same if not same_category(twin.category, name))
    for (kept, other), views_of_both in clashes.items():
        result.conflicts.append(f"{counted(views_of_both, 'view')} came as '{kept}' and as '{other}'; '{kept}' holds")
    return list(staged.values()), twins


def _read(path: Path, settings: DatasetSettings, category: str | None, result: Imported) -> Iterator[Views]:
    files = sorted(files_under(path)) if path.is_dir() else [path]
    exact = [file for file in files if file.suffix == LESSON_SUFFIX]
    wanted = {category_key(name) for name in settings.categories.split(",") if name.strip()}
    for file in exact:
        try:
            lesson, cloud = _exported_lesson(file)
        except InputError as error:
            print(f"skipped: {error}", file=sys.stderr)
            result.skipped += 1
            continue
        # To delete the file that one can look at is to leave the lesson out.
        is_kept = lesson.rejection or file == path or readable_twin(file, cloud).exists()
        if is_kept and (not wanted or category_key(lesson.category) in wanted):
            yield [(lesson._replace(category=category or lesson.category), cloud)]
    covered = {file.with_suffix("") for file in exact}
    if not exact:
        yield from _dataset_views(Dataset(path, settings), category, result)
    elif any(file.with_suffix("") not in covered for file in files):
        with suppress(InputError):  # what was added to an exported folder need not be objects
            dataset = Dataset(path, settings)
            dataset.items = [item for item in dataset.items if item.path.with_suffix("") not in covered]
            dataset.skipped = sum(file.with_suffix("") not in covered for file in files) - len(dataset.items)
            yield from _dataset_views(dataset, category, result)


def _dataset_views(dataset: Dataset, category: str | None, result: Imported) -> Iterator[Views]:
    dataset.items = [replace(item, category=category or item.category) for item in dataset.items]
    uuids: dict[str, str] = {}
    for index, clouds in dataset.readable(without_split="test"):
        item = dataset.items[index]
        # From the content, so that a file has the same uuid wherever it is imported.
        shown = uuids.setdefault(item.object_name, str(uuid.UUID(bytes=clouds[0].digest)))
        is_mesh = item.path.suffix.lower() in MESH_SUFFIXES and (len(clouds) > 1 or item.path.suffix.lower() != ".ply")
        source = "photo" if clouds[0].is_photo else "mesh" if is_mesh else "file"
        name = category_name(item.category)
        yield [(Lesson(0, name, cloud.digest, shown, False, now(), source, False), cloud) for cloud in clouds]
    result.skipped += dataset.skipped
    result.held_out += sum(item.split == "test" for item in dataset.items)


def _exported_lesson(file: Path) -> tuple[Lesson, ObjectCloud]:
    try:
        arrays = safetensors.numpy.load(read_whole(file))
        about = json.loads(arrays.pop("lesson").tobytes())
        cloud = ObjectCloud.unpacked(arrays, about["metric"])
        cloud.require_shape()
        if cloud.digest.hex() != about["digest"]:
            raise InputError("its view is damaged")
        # A folder that was renamed, or that the lesson was moved to, gives its name.
        folder, name = file.resolve().parent.name, category_name(about["category"])
        name = name if folder_name(name) == folder else category_name(unquote(folder))
        shown, source = about["object_uuid"] and str(about["object_uuid"]), str(about["source"])
        flags = bool(about["correction"]), bool(about["rejection"])
        return Lesson(0, name, cloud.digest, shown, flags[0], str(about["time"]), source, flags[1]), cloud
    except (SafetensorError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{file} is not a readable lesson: {error}") from error


def _printable(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return paths[0].resolve().name.encode(errors="replace").decode() + more
