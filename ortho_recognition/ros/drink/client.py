"""Ask the serve_a_drink node to start, and follow it."""

import queue
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient

from ortho_recognition.action import ServeADrink
from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.ros.callbacks import send_goal, still_offered
from ortho_recognition.ros.client import Client


def serve(client: Client, on_step: Callable[[str], bool | None]) -> Any:
    """The action's result. Ctrl-C, or `on_step` returning True, cancels it, and the result then says how it stopped."""
    action, events = ActionClient(client.node, ServeADrink, "serve_a_drink"), queue.Queue[Any]()
    if not action.wait_for_server(client.patience):
        raise UnavailableError("no node offers the serve_a_drink action: start serve_a_drink.launch.py, or use --sim")
    sent = send_goal(client.node, action, ServeADrink.Goal(), lambda update: events.put(update.feedback.step))
    sent.add_done_callback(events.put)
    handle, cancel, cancel_sent, is_offered = None, False, False, still_offered(action)
    while True:
        try:
            if cancel and handle is not None and not cancel_sent:
                cancel_sent = bool(handle.cancel_goal_async())
            event = events.get(timeout=0.5)
        except KeyboardInterrupt:
            cancel = True
        except queue.Empty:
            if not is_offered():
                raise UnavailableError("the serve_a_drink node has gone") from None
        else:
            if isinstance(event, str):
                cancel |= bool(on_step(event))
            elif handle is not None:
                return event.result().result
            elif (handle := event.result()).accepted:
                handle.get_result_async().add_done_callback(events.put)
            else:
                raise UnavailableError("the serve_a_drink node is busy with another goal")
