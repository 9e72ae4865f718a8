"""Guesses for a node, which must not wait: each call returns what is ready, and has the rest worked out."""

import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import OrthoError, UnavailableError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.words.helper import SiglipHelper
from ortho_recognition.recognition.words.namer import Look, Namer, Suggestions, has_picture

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


class _Seen(NamedTuple):
    digest: bytes
    look: Look
    time: float


class _Wish(NamedTuple):
    """Within a rank, the latest request's wishes come first. `work` returns True if it is to be called again."""

    rank: int
    time: float
    work: Callable[[], object]


class Guesser:
    """For one calling thread. Nothing is loaded or computed until somebody asks."""

    def __init__(self, settings: ModelSettings) -> None:
        self._namer = Namer(settings, SiglipHelper)
        self._seen: dict[int, _Seen] = {}
        self._wishes: dict[Hashable, _Wish] = {}
        self._wished = threading.Condition()
        self._failure, self._retry_at, self._asked_at = "", 0.0, 0.0
        threading.Thread(target=self._work, daemon=True).start()

    def suggest(
        self,
        objects: Objects,
        categories: Callable[[], Iterable[str]],
        rejected: Callable[[Sequence[ObjectCloud]], Collection[str]],
    ) -> Guesses:
        """Objects are looked at in the order given. The memory is only asked if there is a model."""
        try:
            looks, pending = self._looks(objects)
        except OrthoError as error:
            return Guesses({}, problem=str(error))
        if not (looks or pending):
            return Guesses({}, problem=NO_PICTURE)
        taught = list(categories())
        if unread := self._namer.unread(taught):
            if not self._namer.knows_household():  # among only some of the nouns, any would seem likely
                self._wish("nouns", WORDS, partial(self._namer.read, unread[0]))
                return Guesses({}, True)
            self._wish("names", NEW_NAME, partial(self._read_a_name, taught))
        names = {i: self._namer.ranked(look, taught, rejected(objects[i])) for i, look in looks.items()}
        return Guesses(names, pending or bool(unread))

    def match(self, words: str, objects: Objects) -> tuple[list[tuple[int, float]], bool]:
        """The ids that fit the words with their scores, best first, and whether more is being worked out."""
        words = category_name(words)
        looks, pending = self._looks(objects)
        if objects and not (looks or pending):
            raise UnavailableError(NO_PICTURE)
        if not self._namer.has_read(words):
            self._wish(("words", words), WORDS, partial(self._namer.read, words))
            return [], True
        return self._namer.fitting(words, looks), pending

    def _looks(self, objects: Objects) -> tuple[dict[int, Look], bool]:
        """Those that there are, and whether an object is still without one."""
        _ = self._namer.model  # which refuses until it has been fetched
        self._asked_at = time.monotonic()
        if self._asked_at < self._retry_at:
            raise UnavailableError(self._failure)
        looks, pending = {}, False
        for object_id, views in objects.items():
            if not (pictured := [view for view in views if has_picture(view)]):
                continue
            work = partial(self._look, object_id, pictured[-1])
            if (seen := self._seen.get(object_id)) is None:
                pending = True
                self._wish(object_id, NEW_OBJECT, work)
                continue
            looks[object_id] = seen.look
            if time.monotonic() - seen.time > LOOK_AGAIN and seen.digest not in [view.digest for view in pictured]:
                self._wish(object_id, CHANGED_OBJECT, work)
        return looks, pending

    def _read_a_name(self, categories: Sequence[str]) -> bool:
        """One at a time, so that a long list holds up no object."""
        for name in (unread := self._namer.unread(categories))[:1]:
            self._namer.read_name(name)
        return len(unread) > 1

    def _look(self, object_id: int, view: ObjectCloud) -> None:
        self._seen[object_id] = _Seen(view.digest, self._namer.look(view), time.monotonic())
        if len(self._seen) > REMEMBERED_OBJECTS:
            del self._seen[min(self._seen, key=lambda other: self._seen[other].time)]

    def _wish(self, key: Hashable, rank: int, work: Callable[[], object]) -> None:
        with self._wished:
            self._wishes.pop(key, None)
            self._wishes[key] = _Wish(rank, self._asked_at, work)
            self._wished.notify()

    def _work(self) -> None:
        while True:
            with self._wished:
                self._wished.wait_for(lambda: self._wishes)
                key, wish = min(self._wishes.items(), key=lambda item: (item[1].rank, -item[1].time))
            goes_on = False
            try:
                if time.monotonic() - wish.time < WISH_LIFE and time.monotonic() > self._retry_at:
                    goes_on = bool(wish.work())
            except Exception as error:  # for whoever asks next
                self._failure, self._retry_at = str(error), time.monotonic() + RETRY
            if not goes_on:
                with self._wished:
                    del self._wishes[key]
