"""Which ids are in view of which camera, so that a stale id never reaches another object."""

import sys
import time
from collections.abc import Iterable
from typing import NamedTuple

from ortho_recognition.core.errors import InputError

SILENCE = 2.0  # seconds without word from a perception node, after which its objects count as gone
REMEMBERED_IDS = 50_000


class _Report(NamedTuple):
    time: float
    in_view: set[int]
    picked: int


class Sightings:
    def __init__(self) -> None:
        self._owner_of: dict[int, str] = {}
        self._reports: dict[str, _Report] = {}

    def claim(self, object_id: int, source: str) -> bool:
        """An id belongs for good to the first run of a perception node that uses it. False for any other."""
        if len(self._owner_of) > REMEMBERED_IDS:
            del self._owner_of[next(iter(self._owner_of))]
        return self._owner_of.setdefault(object_id, sys.intern(source)) == source

    def report(self, source: str, in_view: Iterable[int], picked: int) -> None:
        """Replace what a perception node sees. `picked` is its object that the latest click hit, or 0."""
        own_pick = picked if self._owner_of.get(picked) == source else 0
        self._reports[source] = _Report(time.monotonic(), set(in_view), own_pick)

    def in_view(self) -> set[int]:
        self._reports = {
            source: report for source, report in self._reports.items() if time.monotonic() - report.time < SILENCE
        }
        return {object_id for report in self._reports.values() for object_id in report.in_view}

    def resolve(self, object_id: int) -> int:
        """The id itself, or for 0 that of the picked object. Refuses one that is not in view."""
        visible = self.in_view()
        wanted = object_id or max((report.picked for report in self._reports.values()), default=0)
        if wanted in visible:
            return wanted
        listed = f"in view: {', '.join(map(str, sorted(visible))) or 'none'}"
        if not wanted:
            raise InputError(f"id 0 means the object clicked in RViz, and none was; {listed}")
        if wanted in self._owner_of:
            raise InputError(f"object {wanted} is no longer in view; {listed}")
        raise InputError(f"no object has id {wanted}; {listed}")
