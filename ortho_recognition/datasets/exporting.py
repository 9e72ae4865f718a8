"""Lessons out to a memory file, or to a folder of files that other programs can read."""

import json
import urllib.parse
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from ortho_recognition.core.arrays import basis_around
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.datasets.layout import SPLITS
from ortho_recognition.io.files.pcd import write_pcd
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.recognition.memory.backups import Exported, appearing_whole, export_file
from ortho_recognition.recognition.memory.lesson import Lesson
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.memory.settings import MEMORY_SUFFIXES

LESSON_SUFFIX = ".lesson"
LONGEST_FOLDER_NAME = 140  # bytes, which even an encrypted home folder allows


def export_lessons(memory: Memory, target: Path, categories: Sequence[str] = ()) -> Exported:
    """To a memory file if `target` has such a suffix, and else to a folder with a folder for each category.

    There a lesson is ID.pcd, with z up where up is known, or ID.png for a photo. Beside it, ID.lesson holds the exact
    view and all that is known of it, as safetensors. A rejection has only that.
    """
    if target.suffix.lower() in MEMORY_SUFFIXES:
        return export_file(memory, target, categories)
    lessons, damaged = memory.lessons_of(categories), []
    with appearing_whole(target) as folder:
        folder.mkdir()
        for lesson in lessons:
            if cloud := memory.readable_cloud(lesson.digest):
                _write(folder / folder_name(lesson.category) / f"{lesson.id}{LESSON_SUFFIX}", lesson, cloud)
            else:
                damaged.append(lesson)
    return Exported(len(lessons) - len(damaged), damaged)


def folder_name(category: str) -> str:
    """Percent-encodes whatever could leave the folder or hide it, or have it taken for a dataset's split."""
    if category in SPLITS:
        return f"%{ord(category[0]):02X}{category[1:]}"
    name = "".join(
        c if c.isalnum() or c in " -_" else f"%{ord(c):02X}" if c.isascii() else urllib.parse.quote(c) for c in category
    )
    if len(name.encode()) <= LONGEST_FOLDER_NAME:
        return name
    return f"{folder_name(category[: len(category) // 2])[:30]}~{zlib.crc32(category.encode()):08x}"


def readable_twin(file: Path, cloud: ObjectCloud) -> Path:
    """The file beside a .lesson file that is meant for other programs."""
    return file.with_suffix(".png" if cloud.is_photo else ".pcd")


def _write(file: Path, lesson: Lesson, cloud: ObjectCloud) -> None:
    file.parent.mkdir(exist_ok=True)
    about = lesson._asdict() | {"digest": lesson.digest.hex(), "metric": cloud.metric}
    record = np.frombuffer(json.dumps(about).encode(), np.uint8)
    arrays = {name: value.copy() for name, value in (cloud.packed | {"lesson": record}).items()}
    file.write_bytes(safetensors.numpy.save(arrays))
    if lesson.rejection:
        return
    if cloud.is_photo and cloud.crop is not None:
        readable_twin(file, cloud).write_bytes(encode_image(cloud.crop, ".png"))
    else:
        upright = np.eye(3) if cloud.up is None else basis_around(cloud.up)
        write_pcd(readable_twin(file, cloud), cloud.points @ upright.T, cloud.colors)
