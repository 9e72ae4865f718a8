"""Timers, goals and blocking work on a node that one thread spins."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

LONGEST_ABSENCE = 1.0  # seconds


def every(node: Node, seconds: float, callback: Callable[[], None]) -> Any:
    """A timer on the steady clock, which runs on while simulated time stands still."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def send_goal(node: Node, action: ActionClient, goal: Any, on_feedback: Callable[[Any], None] | None = None) -> Future:
    """The future of the goal's handle. From any thread but the executor's, rclpy can lose a quick acceptance."""
    accepted = Future()

    def send() -> None:
        action.send_goal_async(goal, on_feedback).add_done_callback(lambda sent: accepted.set_result(sent.result()))

    node.executor.create_task(send)
    return accepted


def still_offered(action: ActionClient) -> Callable[[], bool]:
    """Whether the server is there. Fast DDS calls it absent for a moment while another of its name comes or goes."""
    last_seen = time.monotonic()

    def check() -> bool:
        nonlocal last_seen
        last_seen = time.monotonic() if action.server_is_ready() else last_seen
        return time.monotonic() - last_seen < LONGEST_ABSENCE

    return check


def in_thread(node: Node, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """An action's execute callback that runs `work` on a thread, so that it may block while the node spins on."""

    async def execute(goal: Any) -> Any:
        finished = Future(executor=node.executor)

        def run() -> None:
            try:
                finished.set_result(work(goal))
            except Exception as error:
                finished.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return await finished

    return execute
