"""Which ids are in view of which camera, so that a stale id never reaches another object."""

import sys
import time
from collections.abc import Iterable

from ortho_recognition.core.errors import InputError

SILENCE = 2.0  # seconds without word from a perception node, after which its objects count as gone
REMEMBERED_IDS = 50_000


class Sightings:
    def __init__(self) -> None:
        self._owner_of: dict[int, str] = {}
        self._reports: dict[str, tuple[float, set[int]]] = {}
        self._picked = 0

    def claim(self, object_id: int, source: str) -> bool:
        """An id belongs for good to the first run of a perception node that uses it. False for any other."""
        if len(self._owner_of) > REMEMBERED_IDS:
            del self._owner_of[next(iter(self._owner_of))]
        return self._owner_of.setdefault(object_id, sys.intern(source)) == source

    def report(self, source: str, in_view: Iterable[int], picked: int) -> None:
        """Replace what a perception node sees. `picked` is an object that was just pointed at, or 0."""
        self._reports[source] = time.monotonic(), set(in_view)
        self._picked = picked or self._picked

    def in_view(self) -> set[int]:
        self._reports = {
            source: report for source, report in self._reports.items() if time.monotonic() - report[0] < SILENCE
        }
        return {object_id for _, ids in self._reports.values() for object_id in ids}

    def resolve(self, object_id: int) -> int:
        """The id itself, or for 0 that of the picked object. Refuses one that is not in view."""
        wanted, visible = object_id or self._picked, self.in_view()
        if wanted in visible:
            return wanted
        listed = f"in view: {', '.join(map(str, sorted(visible))) or 'none'}"
        if not wanted:
            raise InputError(f"id 0 means the object clicked in RViz, and none was; {listed}")
        if wanted in self._owner_of:
            raise InputError(f"object {wanted} is no longer in view; {listed}")
        raise InputError(f"no object has id {wanted}; {listed}")
