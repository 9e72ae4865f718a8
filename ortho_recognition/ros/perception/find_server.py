"""The `find` action. Its goals are coroutines on the node's one thread, so they wait without holding up a frame."""

import posixpath
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from ortho_recognition.action import Find
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.category import category_name, no_such_category, same_category
from ortho_recognition.core.errors import InputError
from ortho_recognition.perception.finding import objects_named
from ortho_recognition.perception.perceiver import TrackedObject
from ortho_recognition.recognition.words.nouns import phrases
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import points_message
from ortho_recognition.ros.node_settings import checked_timeout
from ortho_recognition.ros.perception.recognition_client import GIVE_UP, RecognitionClient
from ortho_recognition.ros.perception.sight import Sight, surface_message, table_object
from ortho_recognition.srv import ListCategories, MatchWords

Result = Find.Result
TICK = 0.05  # seconds: how soon a timeout or a cancel is noticed while nothing else happens
LAST_WORDS = 0.3  # seconds
GUESS_AGAIN = 0.1  # seconds between questions to the word model
GUESS_PATIENCE = 20.0  # seconds that a search waits for the word model, however short its timeout


@dataclass(frozen=True)
class Verdict:
    """`error` is one of the result's codes."""

    error: int
    message: str
    objects: list[TrackedObject] = field(default_factory=list)
    guess: bool = False
    pending: bool = False  # the word model has not looked at everything yet


class FindServer:
    """`look` gives what the node knows now, and `wake` must be called whenever that may have changed."""

    def __init__(self, node: Node, recognition: RecognitionClient, look: Callable[[], Sight]) -> None:
        self._node, self._recognition, self._look = node, recognition, look
        beside_recognize = posixpath.dirname(node.resolve_service_name(recognition.service))
        self._categories = node.create_client(ListCategories, posixpath.join(beside_recognize, "list_categories"))
        self._words = node.create_client(MatchWords, posixpath.join(beside_recognize, "match_words"))
        self._sleepers: list[Future] = []
        self._stopping, self._last_result = False, 0.0
        self._ticks = every(node, TICK, self._tick)
        self._server = ActionServer(
            node,
            Find,
            "find",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def wake(self) -> None:
        sleepers, self._sleepers = self._sleepers, []
        for sleeper in sleepers:
            sleeper.set_result(None)
        if sleepers:
            self._node.executor.wake()

    def stop(self) -> bool:
        """End every search. True once their results have had time to leave, and the action is withdrawn."""
        self._stopping = True
        if self._sleepers or time.monotonic() - self._last_result < LAST_WORDS:
            self.wake()
            return False
        self._server.destroy()  # destroy_node leaves it, and other nodes would go on seeing this one
        return True

    async def _execute(self, goal: Any) -> Any:
        try:
            verdict, sight = await self._search(goal)
        except InputError as error:
            verdict, sight = Verdict(Result.INVALID_GOAL, str(error)), self._look()
        if goal.is_cancel_requested:
            verdict = Verdict(Result.CANCELLED, "the search was cancelled")
        result, self._last_result = _result(verdict, sight), time.monotonic()
        (goal.succeed if result.success else goal.canceled if goal.is_cancel_requested else goal.abort)()
        return result

    async def _search(self, goal: Any) -> tuple[Verdict, Sight]:
        name, timeout = category_name(goal.request.category), checked_timeout(goal.request.timeout)
        start = time.monotonic()
        # The labels at hand may be older than a lesson that the caller has just given.
        self._recognition.refresh()
        while self._recognition.labels_asked_at < start and not (self._recognition.problem or goal.is_cancel_requested):
            await self._next_change()
        taught: list[str] | None = None
        told = Find.Feedback()
        while True:
            verdict = _verdict(name, sight := self._look(), self._recognition.problem)
            if verdict.error == Result.NONE or goal.is_cancel_requested:
                return verdict, sight
            if taught is None and not self._recognition.problem and (taught := await self._taught(goal)) is not None:
                meant = (known for asked in (name, phrases(name)[0]) for known in taught if same_category(asked, known))
                name = next(meant, name)  # "the mug" is the taught mug
                continue
            if taught is not None and not any(same_category(name, known) for known in taught):
                matched = await self._call(self._words, MatchWords.Request(words=name), goal)
                if matched is None or not matched.success:
                    reason = f". Nor can it be found by words: {matched.message}" if matched else ""
                    return Verdict(Result.NEVER_TAUGHT, f"{no_such_category(name, taught)}{reason}"), sight
                verdict = _guess(name, matched, sight := self._look(), self._recognition.problem)
            if self._stopping:
                return Verdict(Result.NO_CAMERA, "the perception node is stopping"), sight
            limit = 0.0 if verdict.error == Result.NONE else timeout
            if time.monotonic() - start >= max(limit, GUESS_PATIENCE * verdict.pending):
                return verdict, sight
            feedback = Find.Feedback(error=verdict.error, message=verdict.message)
            if feedback != told:
                goal.publish_feedback(told := feedback)
            resume = time.monotonic() + GUESS_AGAIN * verdict.guess
            await self._next_change()
            while time.monotonic() < resume:
                await self._next_change()

    async def _taught(self, goal: Any) -> list[str] | None:
        """The memory's categories, or None if the recognition node does not tell."""
        listed = await self._call(self._categories, ListCategories.Request(), goal)
        return list(listed.names) if listed and listed.success else None

    async def _call(self, client: Any, request: Any, goal: Any) -> Any:
        """The response, or None if none comes."""
        if not client.service_is_ready():
            return None
        asked, deadline = client.call_async(request), time.monotonic() + GIVE_UP
        asked.add_done_callback(lambda _: self.wake())
        while not asked.done():
            if goal.is_cancel_requested or time.monotonic() > deadline:
                client.remove_pending_request(asked)
                return None
            await self._next_change()
        return asked.result()

    async def _next_change(self) -> None:
        if self._ticks.is_canceled():
            self._ticks.reset()
        self._sleepers.append(sleeper := Future())
        await sleeper

    def _tick(self) -> None:
        if not self._sleepers:
            self._ticks.cancel()
        self.wake()


def _verdict(name: str, sight: Sight, recognition_problem: str) -> Verdict:
    if sight.percept is None:
        return Verdict(Result.NO_CAMERA, sight.problem)
    if recognition_problem:
        return Verdict(Result.NO_RECOGNITION, recognition_problem)
    if found := objects_named(name, sight.objects):
        return Verdict(Result.NONE, f"found {len(found)} of '{name}'", found)
    if hidden := objects_named(name, sight.hidden):
        return Verdict(Result.HIDDEN, f"'{name}' is hidden: something blocks the view of its place", hidden)
    unknown = sum(obj.category is None for obj in sight.objects)
    others = f"objects in view: {len(sight.objects)}, of which unknown: {unknown}"
    return Verdict(Result.NOT_IN_VIEW, f"'{name}' is not in view; {sight.problem or others}")


def _guess(words: str, matched: Any, sight: Sight, recognition_problem: str) -> Verdict:
    """From `match_words`' response, which may also hold other cameras' objects."""
    if sight.percept is None or recognition_problem:
        return replace(_verdict(words, sight, recognition_problem), guess=True)
    by_id = {obj.id: obj for obj in sight.objects}
    if found := [by_id[object_id] for object_id in matched.ids if object_id in by_id]:
        message = f"found {len(found)} like '{words}'. This is a guess, since that name was never taught"
        return Verdict(Result.NONE, message, found, guess=True, pending=matched.pending)
    if matched.pending:
        message = f"'{words}' was never taught, and the word model has not looked at every object yet"
        return Verdict(Result.NO_RECOGNITION, message, guess=True, pending=True)
    message = f"nothing like '{words}' here, and it was never taught; objects in view: {len(by_id)}"
    return Verdict(Result.NOTHING_LIKE_THAT, message, guess=True)


def _result(verdict: Verdict, sight: Sight) -> Any:
    stood_on = {obj.surface for obj in verdict.objects}
    return Result(
        success=verdict.error == Result.NONE,
        message=verdict.message,
        error=verdict.error,
        guess=verdict.guess and bool(verdict.objects),
        header=sight.header,
        objects=[table_object(obj) for obj in verdict.objects],
        clouds=[_cloud(obj, sight) for obj in verdict.objects],
        surfaces=[surface_message(surface) for surface in sight.surfaces if surface.id in stood_on],
        warnings=sight.warnings,
    )


def _cloud(obj: TrackedObject, sight: Sight) -> Any:
    """In the poses' frame. The sensor may have moved since a hidden object was seen, so that one gets no points."""
    frame, cells = obj.segment.frame, obj.segment.cells[: 0 if obj.hidden or obj.box.estimated else None]
    points = frame.grid.reshape(-1, 3)[cells]
    has_depth, to_poses = points[:, 2] > 0, sight.percept.sensor_pose if sight.percept else np.eye(4)
    placed = transformed(to_poses @ frame.sensor_from_optical, points[has_depth])
    cloud = points_message(placed, frame.cell_colors(cells[has_depth]))
    cloud.header, cloud.is_dense = sight.header, True
    return cloud
