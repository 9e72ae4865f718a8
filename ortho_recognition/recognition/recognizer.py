"""Teach, ask, correct and forget."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError, require_type, unknown_choice
from ortho_recognition.recognition.active_lessons import ActiveLessons
from ortho_recognition.recognition.learners.base import Key
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.model_settings import DEFAULT_MODEL, ModelSettings
from ortho_recognition.recognition.models import build_encoder, build_learner
from ortho_recognition.recognition.trainer import Trainer

Objects = ObjectCloud | Iterable[ObjectCloud]


class Recognizer:
    """A model and its memory. Safe to share between threads, and several processes may share one file.

    Args:
        memory: A file, which is made if need be. None keeps nothing.
        model: One of `MODEL_NAMES`.
        train_in_background: Let `teach` return before a network has learned the lesson.
        options: Any other field of `ModelSettings`.
    """

    def __init__(
        self,
        memory: str | Path | None = None,
        model: str = DEFAULT_MODEL,
        *,
        train_in_background: bool = False,
        **options: Any,
    ) -> None:
        for name in options.keys() - vars(ModelSettings()):
            raise unknown_choice("setting", name, vars(ModelSettings()))
        self.settings = ModelSettings(model=model, **options)
        self.encoder, self._learner = build_encoder(self.settings), build_learner(self.settings)
        self.memory = Memory(memory)
        self._lock = threading.RLock()
        self._lessons = ActiveLessons(self.memory, self.encoder, self._learner, self.settings.budget)
        self._trainer = Trainer(self._learner, self.memory, f"{model} on {self.encoder.key}", train_in_background)
        self._revision = 0
        self._refresh()

    def teach(self, objects: Objects, category: str, features: Array | None = None) -> None:
        """Returns once the lessons are on disk and learned. `features` saves encoding the objects again."""
        with self._storing(objects, category, features) as clouds:
            self.memory.teach(clouds, category)

    def correct(self, objects: Objects, category: str, features: Array | None = None) -> int:
        """Teach, and retract other names given to the same objects. Returns how many lessons were retracted."""
        with self._storing(objects, category, features) as clouds:
            return self.memory.correct(clouds, category)

    def ask(self, obj: ObjectCloud) -> Answer:
        return self.answer(self.encode([obj]))[0]

    def forget(self, category: str) -> int:
        """Returns how many lessons the category had."""
        with self.editing() as memory:
            return memory.forget(category)

    def undo(self) -> str:
        """Take back the latest change to the memory, and return its description."""
        with self.editing() as memory:
            return memory.undo()

    def categories(self) -> dict[str, int]:
        """How many lessons each category has."""
        with self._lock:
            return self.memory.counts()

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        for cloud in clouds:
            require_type(cloud, ObjectCloud, "wrap points in ObjectCloud(points), or take a tracked object's .cloud")
            cloud.require_shape()
        return self.encoder.encode([cloud.as_stored() for cloud in clouds]) if clouds else np.zeros((0, 0), np.float32)

    def answer(self, features: Array) -> list[Answer]:
        """One answer for each row that `encode` gave."""
        with self._lock:
            self._refresh()
            return self._learner.answer(features) if len(features) else []

    def resembling(self, features: Array, count: int) -> list[Key]:
        """The active lessons most like one row that `encode` gave, nearest first."""
        with self._lock:
            self._refresh()
            return (
                [self._learner.keys[row] for row in self._learner.resembling(features, count)]
                if self._learner.keys
                else []
            )

    def revision(self) -> int:
        """A number that rises whenever answers may have changed."""
        with self._lock:
            self._refresh()
            return self._revision

    @contextmanager
    def editing(self) -> Iterator[Memory]:
        """The memory, for one transaction. The model has taken in the changes when the block ends."""
        with self._lock:
            try:
                with self.memory.database.transaction(write=True):
                    yield self.memory
            except BaseException:
                # A question inside the block may have shown the model what has now been rolled back.
                self._lessons.recheck_everything()
                raise
            self._refresh()

    def warm_up(self) -> None:
        """Load the compiled loops now, rather than at the first question."""
        sample = ObjectCloud(np.random.default_rng(0).uniform(-0.05, 0.05, (200, 3)), up=(0, 0, 1))
        features, spare = self.encode([sample]), build_learner(self.settings)
        spare.add([Key("", b"")], features)
        spare.answer(features)

    def close(self) -> None:
        with self._lock:
            self.memory.close()

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _storing(self, objects: Objects, category: str, features: Array | None) -> Iterator[list[ObjectCloud]]:
        category_name(category)
        clouds = list(objects) if isinstance(objects, Iterable) else [objects]
        if not clouds:
            raise InputError("there is no object to teach")
        rows = self.encode(clouds) if features is None else features
        with self.editing():
            yield clouds
            self._lessons.features.put_features(clouds, rows)

    def _refresh(self) -> None:
        self._revision += self._lessons.synchronise()
        self._revision += self._trainer.advance()
