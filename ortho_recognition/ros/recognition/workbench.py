"""What the memory's operations work on in the node: the recogniser, the objects in view, and those that were kept."""

import time
from collections import deque
from contextlib import AbstractContextManager, suppress

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.io.files.photo_upload import uploaded_photo
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.operations import Reply, Shown
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.ros.recognition.objects_in_view import ObjectsInView

KEPT_OBJECTS = 32
ATTENTION = 3.0  # seconds for which an inspected object stays a question, in view or not
HANDLED_OBJECTS = 100  # as many as a frame may hold


class NodeBench:
    def __init__(self, recognizer: Recognizer, in_view: ObjectsInView) -> None:
        self.recognizer, self.memory, self._in_view = recognizer, recognizer.memory, in_view
        self._kept: dict[int, Shown] = {}
        self._handled: deque[int] = deque(maxlen=HANDLED_OBJECTS)
        self._inspected, self._inspected_at = 0, -ATTENTION

    def editing(self) -> AbstractContextManager[Memory]:
        return self.recognizer.editing()

    def shown(self, object_id: int, keep: bool = False) -> Shown:
        shown = self._latest(object_id)
        object_id = shown.id
        if keep:
            self._inspected, self._inspected_at = object_id, time.monotonic()
        if not keep and object_id not in self._handled:
            self._handled.append(object_id)
        if self._kept.pop(object_id, None) or keep:
            self._kept[object_id] = shown
        if len(self._kept) > KEPT_OBJECTS:
            del self._kept[next(iter(self._kept))]
        return shown

    def questions(self) -> Reply:
        is_attended = time.monotonic() - self._inspected_at < ATTENTION and self._inspected in self._kept
        return self._in_view.questions([self._latest(self._inspected)] if is_attended else [])

    def photo(self, image: bytes) -> ObjectCloud:
        return uploaded_photo(image)

    def _latest(self, object_id: int) -> Shown:
        """The object as it is now or, if it was kept and has left, as it last was. An id is never another object's."""
        try:
            object_id, views, features = self._in_view.views(object_id)
            return Shown(object_id, views, features, self._in_view.answer(object_id), True, self._beside(object_id))
        except InputError:
            if (kept := self._kept.get(object_id)) is None:
                raise
            return kept._replace(answer=self.recognizer.answer(kept.features[-1:])[0], in_view=False)

    def _beside(self, object_id: int) -> set[str]:
        """The uuids of the other objects in view that may have lessons. However alike, they are not this one."""
        uuids: set[str] = set()
        for other in self._handled:
            with suppress(InputError):  # it is not in view
                uuids.update(view.uuid for view in self._in_view.views(other)[1] if view.uuid and other != object_id)
        return uuids
