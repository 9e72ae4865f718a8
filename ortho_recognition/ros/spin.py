"""Run one node until it is told to stop."""

import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.ros.launching.restarts import CRASHED
from ortho_recognition.ros.parameters import refuse_unknown
from ortho_recognition.runtime.stopping import on_stop_signal

LEAVING_SECONDS = 2.0


def spin(make_node: Callable[[], Node], arguments: list[str]) -> NoReturn:
    """SIGINT and SIGTERM let the current callback finish. A node with an `on_stop` spins on until that is true."""
    try:
        rclpy.init(args=["ortho", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"bad ROS arguments: {error}") from error
    on_stop_signal(lambda: _leave(0))
    node, executor, stopping = make_node(), SingleThreadedExecutor(), []
    refuse_unknown(node)
    on_stop_signal(lambda: stopping.append(True))
    executor.add_node(node)
    node.get_logger().info("ready")
    try:
        while not stopping or not getattr(node, "on_stop", lambda: True)():
            executor.spin_once(timeout_sec=0.2)
    except UnavailableError:  # such as a twin, which a restart would only meet again
        raise
    except Exception:
        traceback.print_exc()
        _leave(CRASHED)
    node.destroy_node()
    rclpy.shutdown()
    _exit(0)


def _leave(status: int) -> NoReturn:
    """Exit from any state. A process that just vanishes can leave others spinning in Fast DDS's shared memory."""
    # On a thread, since the interrupted code may hold a lock that the shutdown needs.
    (leaving := threading.Thread(target=rclpy.try_shutdown, daemon=True)).start()
    leaving.join(LEAVING_SECONDS)
    _exit(status)


def _exit(status: int) -> NoReturn:
    # A training thread may be inside compiled code, where the interpreter's own shutdown would crash it.
    sys.stdout.flush()
    os._exit(status)
