"""Run one node until it is told to stop."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from ortho_recognition.errors import InputError
from ortho_recognition.ros.parameters import refuse_unknown


def every(node: Node, seconds: float, callback: Callable[[], None]) -> Any:
    """A timer on the steady clock, which runs on while simulated time stands still."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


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


def spin(make_node: Callable[[], Node], arguments: list[str]) -> NoReturn:
    """SIGINT and SIGTERM let the current callback finish. A node with an `on_stop` spins on until that is true."""
    try:
        rclpy.init(args=["ortho", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"bad ROS arguments: {error}") from error
    node, executor, stopping = make_node(), SingleThreadedExecutor(), []
    refuse_unknown(node)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.append(True))
    executor.add_node(node)
    node.get_logger().info("ready")
    while not stopping or not getattr(node, "on_stop", lambda: True)():
        executor.spin_once(timeout_sec=0.2)
    node.destroy_node()
    rclpy.shutdown()
    # A training thread may be inside compiled code, where the interpreter's own shutdown would crash it.
    sys.stdout.flush()
    os._exit(0)
