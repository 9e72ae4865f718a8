"""Lessons in from datasets and meshes."""

import tempfile
from contextlib import closing
from pathlib import Path

from ortho_recognition.errors import InputError
from ortho_recognition.recognition.cache import Cache
from ortho_recognition.recognition.memory import Memory
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.sources.datasets import Dataset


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
