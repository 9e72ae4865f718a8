"""Lessons in from datasets and meshes, and out to point cloud files."""

import tempfile
import urllib.parse
from contextlib import closing
from pathlib import Path

import numpy as np

from ortho_recognition.arrays import basis_around
from ortho_recognition.errors import InputError
from ortho_recognition.recognition.cache import Cache
from ortho_recognition.recognition.memory import Lesson, Memory
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.sources.datasets import Dataset
from ortho_recognition.sources.pcd import write_pcd


def import_datasets(recognizer: Recognizer, datasets: list[Dataset]) -> int:
    """As one action, which one undo takes back. Returns how many lessons were new."""
    # Rendering and encoding go to a scratch memory, so that a running node is locked out only for the copy.
    with tempfile.TemporaryDirectory() as folder, closing(Memory(Path(folder, "import.sqlite"))) as scratch:
        with scratch.database.transaction(write=True):
            cache = Cache(scratch.database, recognizer.encoder.key)
            for dataset in datasets:
                for index, clouds in dataset.readable(without_split="test"):
                    scratch.teach(clouds, dataset.items[index].category)
                    cache.put_features(clouds, recognizer.encode(clouds))
        if not scratch.counts():
            raise InputError("there is nothing to import outside the test split")
        with recognizer.editing() as memory:
            return memory.merge(scratch, revive=True)


def export_clouds(memory: Memory, lessons: list[Lesson], folder: Path) -> None:
    """As FOLDER/CATEGORY/ID.pcd, with z up where up is known. Only points and colours fit in such a file."""
    for lesson in lessons:
        cloud = memory.cloud(lesson.digest)
        file = folder / folder_name(lesson.category) / f"{lesson.id}.pcd"
        file.parent.mkdir(parents=True, exist_ok=True)
        write_pcd(file, cloud.points @ (np.eye(3) if cloud.up is None else basis_around(cloud.up)).T, cloud.colors)


def folder_name(category: str) -> str:
    """Percent-encodes whatever could leave the folder or hide it."""
    return "".join(
        c if c.isalnum() or c in " -_" else f"%{ord(c):02X}" if c.isascii() else urllib.parse.quote(c) for c in category
    )
