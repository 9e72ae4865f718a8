"""The perception node's side of `recognize`. It never waits: labels are the latest that have come."""

import time
import uuid
from collections.abc import Callable, Iterator

from rclpy.node import Node
from rclpy.task import Future

from ortho_recognition.core.answer import Answer
from ortho_recognition.perception.tracking.new_views import show_again_unless_known, take_new_views
from ortho_recognition.perception.tracking.track import Track
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import answer_from, view_message
from ortho_recognition.srv import Recognize

HEARTBEAT = 0.07  # seconds: also how soon a lesson shows in the labels
GIVE_UP = 3.0
VIEWS_PER_REQUEST = 2  # a lesson has to wait while they are encoded


class RecognitionClient:
    """One request at a time. Views are sent only when they have changed, or when the server has lost them.

    Args:
        on_answer: Called after each answer, or the lack of one, with whether a label has changed.

    Attributes:
        labels_asked_at: When the request that gave `answers` was sent, on the steady clock.
    """

    def __init__(self, node: Node, service: str, ids: Iterator[int], on_answer: Callable[[bool], None]) -> None:
        self.service, self._client = service, node.create_client(Recognize, service)
        self._source, self._ids, self._on_answer = f"{node.get_fully_qualified_name()} {uuid.uuid4()}", ids, on_answer
        self.labels_asked_at = self._wanted_at = 0.0
        self._tracks: list[Track] = []
        self._pending: Future | None = None
        self._sent_at, self._sent_ids = 0.0, [0]
        self.answers: dict[int, Answer] = {}
        self._picked = 0
        self.problem = "waiting for the recognition node"
        every(node, HEARTBEAT / 2, self._send)

    def update(self, tracks: list[Track]) -> None:
        self._tracks = tracks
        self._send()

    def refresh(self) -> None:
        """Ask now, or right after the pending answer, rather than at the next heartbeat."""
        self._wanted_at = time.monotonic()
        self._send()

    def pick(self, object_id: int) -> None:
        """Say which object id 0 stands for; with 0, none."""
        self._picked = object_id

    def _send(self) -> None:
        waited = time.monotonic() - self._sent_at
        if not self._client.service_is_ready():
            self._give_up(f"no recognition node offers {self._client.srv_name}")
        elif self._pending is not None and waited > GIVE_UP:
            self._give_up(f"the recognition node has not answered for {GIVE_UP:g} s")
        elif self._pending is None:
            ids = [track.id for track in self._tracks]
            views = [view_message(view) for view in take_new_views(self._tracks, VIEWS_PER_REQUEST)]
            if views or ids != self._sent_ids or waited > HEARTBEAT or self._wanted_at > self._sent_at:
                request = Recognize.Request(objects=views, source=self._source, in_view=ids, picked_id=self._picked)
                self._sent_at, self._sent_ids = time.monotonic(), ids
                self._pending = self._client.call_async(request)
                self._pending.add_done_callback(self._receive)

    def _give_up(self, problem: str) -> None:
        if self._pending is not None:
            self._client.remove_pending_request(self._pending)
        self._pending, self.problem = None, problem
        self._adopt({})

    def _receive(self, future: Future) -> None:
        response = future.result()
        if future is not self._pending:
            return
        self._pending, self.labels_asked_at = None, self._sent_at
        self.problem = "" if response.success else response.message
        answers = {message.id: answer_from(message) for message in response.answers}
        if response.success:
            asked = [track for track in self._tracks if track.id in self._sent_ids]
            show_again_unless_known(asked, answers)
            for track in asked:
                if track.id in response.taken_ids:
                    track.id = next(self._ids)
        # An object that is hidden for a moment comes back with its label.
        kept = {
            object_id: answer
            for object_id, answer in list(self.answers.items())[-50:]
            if object_id not in self._sent_ids
        }
        self._adopt(kept | answers)
        if self._wanted_at > self._sent_at:
            self._send()

    def _adopt(self, answers: dict[int, Answer]) -> None:
        before, after = (
            [labels.get(t.id, Answer()).category for t in self._tracks] for labels in (self.answers, answers)
        )
        self.answers = answers
        self._on_answer(before != after)
