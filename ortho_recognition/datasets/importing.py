"""Lessons in from datasets and meshes."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ortho_recognition.core.category import category_name
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.recognition.memory.cache import Cache
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.views.object_frame import align


class Imported(NamedTuple):
    """How many lessons were new, and each category's longest side in metres, or 0 where it has no size."""

    lessons: int
    sizes: dict[str, float]


def import_datasets(recognizer: Recognizer, datasets: list[Dataset]) -> Imported:
    """As one action, which one undo takes back."""
    sizes: dict[str, float] = {}
    # Rendering and encoding go to a scratch memory, so that a running node is locked out only for the copy.
    with tempfile.TemporaryDirectory() as folder, closing(Memory(Path(folder, "import.sqlite"))) as scratch:
        with scratch.database.transaction(write=True):
            cache = Cache(scratch.database, recognizer.encoder.key)
            for dataset in datasets:
                for index, clouds in dataset.readable(without_split="test"):
                    scratch.teach(clouds, name := category_name(dataset.items[index].category))
                    size = max(float(align(cloud).size.max()) * cloud.metric for cloud in clouds)
                    sizes[name] = max(size, sizes.get(name, 0))
                    cache.put_features(clouds, recognizer.encode(clouds))
        if not scratch.counts():
            raise InputError("there is nothing to import outside the test split")
        with recognizer.editing() as memory:
            return Imported(memory.merge(scratch, revive=True), sizes)
