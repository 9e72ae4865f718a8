"""Teach, ask, correct and forget."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError, StorageError, require_type, unknown_choice
from ortho_recognition.recognition.active_lessons import BATCH, ActiveLessons
from ortho_recognition.recognition.checking import Finding, Survey, views_of_same_object
from ortho_recognition.recognition.encoders.base import encode_as_stored
from ortho_recognition.recognition.learners.base import Key
from ortho_recognition.recognition.memory.backups import Exported, export_file, opened_to_read
from ortho_recognition.recognition.memory.cache import keep_only
from ortho_recognition.recognition.memory.draft import Told
from ortho_recognition.recognition.memory.history import Change
from ortho_recognition.recognition.memory.lesson import Lesson, listed
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.memory.merging import Merged
from ortho_recognition.recognition.model_settings import DEFAULT_MODEL, ModelSettings
from ortho_recognition.recognition.models import build_encoder, build_learner
from ortho_recognition.recognition.trainer import Trainer
from ortho_recognition.recognition.words.namer import Namer, Suggestions

Objects = ObjectCloud | Iterable[ObjectCloud]
BACKGROUND_BATCH = 16  # views; up to this many are encoded at once even so


class Recognizer:
    """A model and its memory. Safe to share between threads, and several processes may share one file.

    Args:
        memory: A file, which is made if need be. None keeps nothing.
        model: One of `MODEL_NAMES`, or your own as "package.module:name".
        train_in_background: Let `teach` return before a network has learned the lesson.
        encode_in_background: Answer from the lessons encoded so far, where a whole memory has to be encoded again.
        options: Any other field of `ModelSettings`.
    """

    def __init__(
        self,
        memory: str | Path | None = None,
        model: str = DEFAULT_MODEL,
        *,
        train_in_background: bool = False,
        encode_in_background: bool = False,
        **options: Any,
    ) -> None:
        for name in options.keys() - vars(ModelSettings()):
            raise unknown_choice("setting", name, vars(ModelSettings()))
        self.settings = ModelSettings(model=model, **options)
        self.namer = Namer(self.settings)
        self.encoder = build_encoder(self.settings)
        self._learner = build_learner(self.settings, self.encoder)
        self.memory = Memory(memory)
        self._lock = threading.RLock()
        self._lessons = ActiveLessons(self.memory, self.encoder, self._learner, self.settings.budget)
        training = f"{model} on {self.encoder.key}"
        self._trainer = Trainer(self._learner, self.memory, training, train_in_background)
        self._revision, self._is_closed = 0, False
        self._may_defer, self._is_encoding = encode_in_background, False
        self._background_error: Exception | None = None
        with self._lock:
            self._refresh()
            if self._lessons.damaged and not self._learner.keys and not self._lessons.waiting:
                raise StorageError(f"{self.memory.database.name} is damaged: none of its views can be read")
            # What these settings cached under an earlier version of the encoder will never be read again.
            role = f"{model} {self.settings.pooling} {self.settings.weights_folder}"
            with suppress(StorageError):  # a read-only memory still answers
                keep_only(self.memory.database, {f"{role} features": self.encoder.key, f"{role} training": training})

    def teach(self, objects: Objects, category: str, features: Array | None = None) -> list[Lesson]:
        """Returns, once all is on disk and learned, the lessons in which the same objects had another name.

        Those are retracted. They are found by uuid and digest only. `features` saves encoding the objects again.
        """
        return self.tell("teach", objects, category, features).retracted

    def correct(self, objects: Objects, category: str, features: Array | None = None) -> int:
        """As `teach`, but the objects' earlier lessons are also found by their looks. Returns how many those were."""
        return len(self.tell("correct", objects, category, features).retracted)

    def reject(self, objects: Objects, category: str, features: Array | None = None) -> int:
        """Say that the objects are not of this category. Returns how many of their own lessons of it were retracted."""
        return len(self.tell("reject", objects, category, features).retracted)

    def tell(
        self,
        what: Literal["teach", "correct", "reject"],
        objects: Objects,
        category: str,
        features: Array | None = None,
        bystanders: Collection[str | None] = (),
    ) -> Told:
        """One of the three, with its whole outcome. `bystanders` has the uuids of objects known to be other ones."""
        category_name(category)
        clouds = list(objects) if isinstance(objects, Iterable) else [objects]
        if not clouds:
            raise InputError(f"there is no object to {what}")
        rows = self.encode(clouds) if features is None else features
        with self.editing() as memory:
            if what == "teach":
                told = memory.teach(clouds, category)
            else:
                twins = [lesson for row in rows for lesson in self.lessons_of_same_object(row)]
                also = [twin.digest for twin in twins if twin.object_uuid not in bystanders]
                told = (memory.correct if what == "correct" else memory.reject)(clouds, category, also)
            self._lessons.features.put_features(clouds, rows)
        return told

    def ask(self, obj: ObjectCloud) -> Answer:
        return self.answer(self.encode([obj]))[0]

    def suggest(self, obj: ObjectCloud) -> Suggestions:
        """Up to three everyday names that rest on no lesson, with their probabilities, best first.

        They are guesses. An object without a colour picture gets none. Needs `ortho fetch-words`.
        """
        _require_cloud(obj)
        return self.namer.suggest(obj, list(self.categories()), self.rejected_names([obj]))

    def match_words(self, words: str, objects: Iterable[ObjectCloud]) -> list[tuple[int, float]]:
        """Guess which objects free words describe: their indices and scores, best first. There may be none."""
        require_type(objects, Iterable, "give a list of objects")
        return self.namer.match(words, [_require_cloud(obj) for obj in objects])

    def rejected_names(self, views: Sequence[ObjectCloud]) -> set[str]:
        """What the teacher has said that this object is not."""
        with self._lock:
            return {lesson.category for lesson in self.memory.lessons_of_objects(views) if lesson.rejection}

    def forget(self, category: str) -> int:
        """Returns how many lessons the category had."""
        with self.editing() as memory:
            return memory.forget(category)

    def rename(self, category: str, new_name: str) -> int:
        """Returns how many lessons moved. The new name may be another category's, which joins the two."""
        with self.editing() as memory:
            return memory.rename(category, new_name)

    def remove(self, lesson_id: int) -> Lesson:
        with self.editing() as memory:
            return memory.remove(lesson_id)

    def undo(self, change_id: int | None = None) -> str:
        """Take back a change to the memory, by default the latest, and return its description."""
        with self.editing() as memory:
            return memory.undo(change_id)

    def redo(self, change_id: int | None = None) -> str:
        """Bring back a change that was undone, by default the last one, and return its description."""
        with self.editing() as memory:
            return memory.redo(change_id)

    def merge(self, other: str | Path) -> Merged:
        """Take in another memory file's history. That file is only read."""
        with opened_to_read(other) as source, self.editing() as memory:
            return memory.merge(source)

    def restore(self, backup: str | Path) -> list[Lesson]:
        """Go back to a backup's lessons, in one change. Returns those that were left out for their damaged views."""
        with opened_to_read(backup) as source, self.editing() as memory:
            return memory.restore(source)

    def export(self, file: str | Path, categories: Sequence[str] = ()) -> Exported:
        """Copy the lessons in force, or those of some categories, to a new memory file."""
        with self._lock:
            return export_file(self.memory, Path(file).expanduser(), categories)

    def history(self) -> list[Change]:
        """Newest first."""
        with self._lock:
            return self.memory.changes()

    def lessons(self, category: str | None = None) -> list[Lesson]:
        """Those in force, with the rejections, oldest first."""
        with self._lock:
            return self.memory.lessons(category, rejections=True)

    def check(self) -> list[Finding]:
        """Suspect lessons, confusable categories and damaged views. Other threads may ask and teach meanwhile."""
        with self._lock:
            self._refresh()
            lessons = self.lessons()
        survey, damaged = Survey(self._learner, [lesson for lesson in lessons if not lesson.rejection]), []
        for lesson in lessons:
            time.sleep(1e-4)  # or this thread would take the lock again before a waiting one wakes
            with self._lock:
                if self.memory.readable_cloud(lesson.digest) is None:
                    damaged.append(lesson)
                elif not lesson.rejection:
                    survey.look_at(lesson)
        message = f"the views of {listed(damaged)} cannot be read: remove them, or restore a backup"
        return survey.findings() + ([Finding("damaged", message, damaged, [])] if damaged else [])

    def categories(self) -> dict[str, int]:
        """How many lessons each category has."""
        with self._lock:
            return self.memory.counts()

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        for cloud in clouds:
            _require_cloud(cloud).require_shape()
        return encode_as_stored(self.encoder, clouds) if clouds else np.zeros((0, 0), np.float32)

    def answer(self, features: Array) -> list[Answer]:
        """One answer for each row that `encode` gave."""
        with self._lock:
            self._refresh()
            answers = self._learner.answer(features) if len(features) else []
            return [self._lessons.rejections.applied(*asked) for asked in zip(features, answers, strict=True)]

    def resembling(self, features: Array, count: int) -> list[Key]:
        """The active lessons most like one row that `encode` gave, nearest first."""
        with self._lock:
            self._refresh()
            return (
                [self._learner.keys[row] for row in self._learner.resembling(features, count)]
                if self._learner.keys
                else []
            )

    def lessons_of_same_object(self, features: Array) -> list[Lesson]:
        """The active lessons that evidently show the very object of one row that `encode` gave."""
        with self._lock:
            self._refresh()
            found = self.memory.lessons_of_views(key.digest for key in views_of_same_object(self._learner, features))
        return [lesson for lesson in found if not lesson.rejection]

    def views_to_encode(self) -> int:
        """How many stored views do not count yet. Above 0 only with `encode_in_background`."""
        return len(self._lessons.waiting)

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
        features, spare = self.encode([sample]), build_learner(self.settings, self.encoder)
        spare.add([Key("", b"")], features)
        spare.answer(features)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.memory.close()

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _refresh(self) -> None:
        self._revision += self._lessons.synchronise()
        if error := self._background_error:
            self._background_error = None
            raise error
        while self._lessons.waiting and not self._is_encoding:
            if self._may_defer and len(self._lessons.waiting) > BACKGROUND_BATCH:
                self._is_encoding = True
                threading.Thread(target=self._encode_in_background, daemon=True).start()
            else:
                self._encode_waiting(BATCH)
        self._revision += self._trainer.advance()

    def _encode_waiting(self, count: int) -> None:
        with self._lock:
            views = [] if self._is_closed else self._lessons.next_views(count)
        if views:
            features = self.encoder.encode(views)
            with self._lock:
                self._lessons.take(views, features)
                self._revision += 1

    def _encode_in_background(self) -> None:
        try:
            while self._lessons.waiting and not self._is_closed:
                self._encode_waiting(BACKGROUND_BATCH)
        except Exception as error:  # for the next caller, after whom it is tried again
            self._background_error = error
        self._is_encoding = False


def _require_cloud(cloud: ObjectCloud) -> ObjectCloud:
    require_type(cloud, ObjectCloud, "wrap points in ObjectCloud(points), or take a tracked object's .cloud")
    return cloud
