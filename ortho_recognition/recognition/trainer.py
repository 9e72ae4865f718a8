"""Run a learner's training, now or in the background, and keep its result in the memory's cache."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import safetensors.numpy

from ortho_recognition.core.errors import StorageError
from ortho_recognition.recognition.learners.base import Learner, State
from ortho_recognition.recognition.memory.cache import WHOLE_MEMORY, Cache
from ortho_recognition.recognition.memory.memory import Memory


class Trainer:
    def __init__(self, learner: Learner, memory: Memory, name: str, in_background: bool) -> None:
        self._learner, self._in_background = learner, in_background
        self._cache = Cache(memory.database, name)
        self._running: Future[State] | None = None
        if saved := self._cache.get(WHOLE_MEMORY):
            learner.adopt(safetensors.numpy.load(saved))

    def advance(self) -> bool:
        """Take up finished training and start what is due. True if the learner has a new state."""
        state = None
        if not self._in_background:
            state = self._learner.catch_up()
        elif self._running is None or self._running.done():
            finished, self._running = self._running, None
            if finished is not None:
                self._learner.adopt(state := finished.result())
            if (job := self._learner.pending_training()) is not None:
                self._running = _started(job)
        if state is not None:
            with suppress(StorageError):  # it can be trained again from the lessons
                self._cache.put({WHOLE_MEMORY: safetensors.numpy.save(state)})
        return state is not None


def _started(job: Callable[[], State]) -> Future[State]:
    future: Future[State] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    # A daemon, unlike an executor's thread, does not hold up Ctrl-C.
    threading.Thread(target=run, daemon=True).start()
    return future
