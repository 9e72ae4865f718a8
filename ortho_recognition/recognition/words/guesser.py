"""Guesses for a node, which must not wait: each call returns what is ready, and has the rest worked out."""

import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import OrthoError, UnavailableError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.words.helper import SiglipHelper
from ortho_recognition.recognition.words.namer import Namer, Suggestions, has_picture

LOOK_AGAIN = 3.0  # seconds before an object whose views have all changed is looked at again
RETRY = 10.0  # seconds after a failure
WISH_LIFE = 10.0  # seconds after which work that nobody has asked for again is dropped
REMEMBERED_OBJECTS = 512
NO_PICTURE = "guesses need a colour picture, and the camera gives none"
WORDS, NEW_OBJECT, NEW_NAME, CHANGED_OBJECT = range(4)  # the order in which work is done
Objects = Mapping[int, Sequence[ObjectCloud]]  # recent views, by id


class Guesses(NamedTuple):
    names: dict[int, Suggestions]
    pending: bool = False
    problem: str = ""

    def state(self) -> dict[str, Any]:
        """As the services' responses have it."""
        return {"suggestions_pending": self.pending, "suggestions_problem": self.problem}


class _Look(NamedTuple):
    digest: bytes
    vector: Array
    time: float


class _Wish(NamedTuple):
    """`work` returns True if it is to be called again."""

    rank: int
    time: float
    work: Callable[[], object]


class Guesser:
    """For one calling thread. Nothing is loaded or computed until somebody asks."""

    def __init__(self, settings: ModelSettings) -> None:
        self._namer = Namer(settings, SiglipHelper)
        self._looks: dict[int, _Look] = {}
        self._wishes: dict[Hashable, _Wish] = {}
        self._wished = threading.Condition()
        self._failure, self._retry_at = "", 0.0
        threading.Thread(target=self._work, daemon=True).start()

    def suggest(
        self,
        objects: Objects,
        categories: Callable[[], Iterable[str]],
        rejected: Callable[[Sequence[ObjectCloud]], Collection[str]],
    ) -> Guesses:
        """Objects are looked at in the order given. The memory is only asked if there is a model."""
        try:
            vectors, pending = self._vectors(objects)
        except OrthoError as error:
            return Guesses({}, problem=str(error))
        if not (vectors or pending):
            return Guesses({}, problem=NO_PICTURE)
        taught = list(categories())
        if unread := self._namer.unread(taught):
            if not self._namer.knows_household():  # among only some of the nouns, any would seem likely
                self._wish("nouns", WORDS, partial(self._namer.read, unread[0]))
                return Guesses({}, True)
            self._wish("names", NEW_NAME, partial(self._read_a_name, taught))
        names = {i: self._namer.ranked(vector, taught, rejected(objects[i])) for i, vector in vectors.items()}
        return Guesses(names, pending or bool(unread))

    def match(self, words: str, objects: Objects) -> tuple[list[tuple[int, float]], bool]:
        """The ids that fit the words with their scores, best first, and whether more is being worked out."""
        words = category_name(words)
        vectors, pending = self._vectors(objects)
        if objects and not (vectors or pending):
            raise UnavailableError(NO_PICTURE)
        if not self._namer.has_read(words):
            self._wish(("words", words), WORDS, partial(self._namer.read, words))
            return [], True
        return self._namer.fitting(words, vectors), pending

    def _vectors(self, objects: Objects) -> tuple[dict[int, Array], bool]:
        """Those that there are, and whether an object is still without one."""
        _ = self._namer.model  # which refuses until it has been fetched
        if time.monotonic() < self._retry_at:
            raise UnavailableError(self._failure)
        vectors, pending = {}, False
        for object_id, views in objects.items():
            if not (pictured := [view for view in views if has_picture(view)]):
                continue
            work = partial(self._look, object_id, pictured[-1])
            if (look := self._looks.get(object_id)) is None:
                pending = True
                self._wish(object_id, NEW_OBJECT, work)
                continue
            vectors[object_id] = look.vector
            if time.monotonic() - look.time > LOOK_AGAIN and look.digest not in [view.digest for view in pictured]:
                self._wish(object_id, CHANGED_OBJECT, work)
        return vectors, pending

    def _read_a_name(self, categories: Sequence[str]) -> bool:
        """One at a time, so that a long list holds up no object."""
        for name in (unread := self._namer.unread(categories))[:1]:
            self._namer.read_name(name)
        return len(unread) > 1

    def _look(self, object_id: int, view: ObjectCloud) -> None:
        self._looks[object_id] = _Look(view.digest, self._namer.look(view), time.monotonic())
        if len(self._looks) > REMEMBERED_OBJECTS:
            del self._looks[min(self._looks, key=lambda other: self._looks[other].time)]

    def _wish(self, key: Hashable, rank: int, work: Callable[[], object]) -> None:
        with self._wished:
            self._wishes[key] = _Wish(rank, time.monotonic(), work)
            self._wished.notify()

    def _work(self) -> None:
        while True:
            with self._wished:
                self._wished.wait_for(lambda: self._wishes)
                key, wish = min(self._wishes.items(), key=lambda item: item[1].rank)
            goes_on = False
            try:
                if time.monotonic() - wish.time < WISH_LIFE and time.monotonic() > self._retry_at:
                    goes_on = bool(wish.work())
            except Exception as error:  # for whoever asks next
                self._failure, self._retry_at = str(error), time.monotonic() + RETRY
            if not goes_on:
                with self._wished:
                    del self._wishes[key]
