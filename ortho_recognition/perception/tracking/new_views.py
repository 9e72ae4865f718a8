"""What tracks hand to recognition, in `Pipeline` and between the nodes alike."""

from collections.abc import Container, Iterable

from ortho_recognition.perception.tracking.track import Track
from ortho_recognition.recognition.new_view import NewView


def take_new_views(tracks: Iterable[Track], limit: int | None = None, unchanged_too: bool = False) -> list[NewView]:
    """The views that recognition lacks, which from now on count as shown. Those that have waited longest go first."""
    due = [track for track in tracks if unchanged_too or track.shown.wants(track.segment, track.box, track.last_seen)]
    return [_take(track) for track in sorted(due, key=lambda track: track.shown.latest)[:limit]]


def show_again_unless_known(tracks: Iterable[Track], known: Container[int]) -> None:
    """Recognition loses an object's views when it restarts, or when many others have come since."""
    for track in tracks:
        if track.id not in known:
            track.shown.forget()


def _take(track: Track) -> NewView:
    cloud = track.segment.cloud
    cloud.uuid = track.uuid
    return NewView(track.id, cloud, track.shown.add(track.segment, track.box, track.last_seen))
