"""Services whose refusals are responses, not the end of the node."""

import traceback
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node

from ortho_recognition.core.errors import OrthoError
from ortho_recognition.ros.callbacks import in_thread


def offer(node: Node, kind: Any, name: str, handler: Callable[[Any, Any], str | None], slow: bool = False) -> None:
    """The handler fills in the response and may return its message. What it raises becomes the refusal.

    A `slow` one runs on a thread of its own, while the node spins on.
    """

    def respond(request: Any, response: Any) -> Any:
        try:
            response.message, response.success = handler(request, response) or "", True
        except OrthoError as error:
            return kind.Response(success=False, message=str(error))
        except Exception as error:  # a fault of ours must not take the other clients' service with it
            node.get_logger().error(traceback.format_exc())
            return kind.Response(success=False, message=f"internal error: {error!r}")
        return response

    async def respond_later(request: Any, response: Any) -> Any:
        return await in_thread(node, lambda _: respond(request, response))(None)

    group = MutuallyExclusiveCallbackGroup() if slow else None
    node.create_service(kind, name, respond_later if slow else respond, callback_group=group)
