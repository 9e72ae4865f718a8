"""Talk to running nodes from a program that is not one."""

import array
import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from ortho_recognition import srv
from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.msg import ObjectArray
from ortho_recognition.recognition.operations import OPERATIONS
from ortho_recognition.ros.node_settings import NAMESPACE

SERVICES = {
    **{name: getattr(srv, name.title().replace("_", "")) for name in OPERATIONS},
    "recognize": srv.Recognize,
    "ask": srv.Ask,
    "undo": Trigger,
    "redo": Trigger,
    "replay/pause": SetBool,
}
ANSWER_TIMEOUT = 30.0  # seconds; longer than the memory waits for a lock
SLOW_ANSWER_TIMEOUT = 900.0
RESEND_INTERVAL = 3.0


class Services:
    """Blocking calls through a node that some other thread spins."""

    def __init__(self, node: Node, patience: float, prefix: str = "") -> None:
        self.node, self.patience, self._prefix = node, patience, prefix
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()

    def call(self, name: str, **fields: Any) -> Any:
        """The response, if it is a success. A refusal raises InputError with the node's message.

        A change to the memory is sent again while no response comes. Its `request_id` makes it count once.
        """
        operation, done = OPERATIONS.get(name), threading.Event()
        may_resend = operation is not None and operation.changes
        timeout = SLOW_ANSWER_TIMEOUT if operation and operation.slow else ANSWER_TIMEOUT
        if may_resend and not fields.get("request_id"):
            fields["request_id"] = os.urandom(12).hex()
        request = SERVICES[name].Request(**{key: _sendable(value) for key, value in fields.items()})
        client, deadline = self._ready_client(name), time.monotonic() + timeout
        futures: list[Future] = []
        while not done.is_set() and time.monotonic() < deadline:
            if may_resend or not futures:
                futures.append(client.call_async(request))
                futures[-1].add_done_callback(lambda _: done.set())
            done.wait(RESEND_INTERVAL)
        for future in futures:
            if not future.done():
                client.remove_pending_request(future)
        if (response := next((future.result() for future in futures if future.done()), None)) is None:
            unsure = "; the change may still be made, which the history will show" if may_resend else ""
            raise UnavailableError(f"{name} did not answer within {timeout:g} s{unsure}")
        if not response.success:
            raise InputError(response.message)
        return response

    def _ready_client(self, name: str) -> Any:
        client, deadline = self._client(name), time.monotonic() + self.patience
        while not client.service_is_ready():  # rclpy's own wait looks only four times a second
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"no node offers {self.node.resolve_service_name(self._prefix + name)} {_where()}"
                )
            time.sleep(0.005)
        return client

    def is_offered(self, name: str) -> bool:
        return bool(self._client(name).service_is_ready())

    def _client(self, name: str) -> Any:
        with self._lock:
            if name not in self._clients:
                self._clients[name] = self.node.create_client(SERVICES[name], self._prefix + name)
            return self._clients[name]


class Client(Services):
    """A node of its own, spun in the background. Use it in a `with` block."""

    def __init__(self, namespace: str = NAMESPACE, patience: float = 5.0) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        node = Node(f"client_{os.getpid()}", context=self._context, namespace=namespace, start_parameter_services=False)
        super().__init__(node, patience)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._inboxes: dict[str, queue.Queue[Any]] = {}
        self._stopped = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def next_message(self, kind: Any, topic: str, wanted: Callable[[Any], object] = lambda _: True) -> Any:
        """The first message from now on that is `wanted`."""
        if topic not in self._inboxes:
            inbox = self._inboxes[topic] = queue.Queue(maxsize=100)
            self.node.create_subscription(kind, topic, lambda message: None if inbox.full() else inbox.put(message), 10)
        inbox, deadline = self._inboxes[topic], time.monotonic() + self.patience
        with suppress(queue.Empty):
            while True:
                inbox.get_nowait()
        with suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                if wanted(message := inbox.get(timeout=left)):
                    return message
        raise UnavailableError(f"nothing came on {self.node.resolve_topic_name(topic)} {_where()}")

    def objects(self, wanted: Callable[[Any], object] = lambda _: True) -> Any:
        return self.next_message(ObjectArray, "objects", wanted)

    def stop(self) -> None:
        """No callback runs after this."""
        self._stopped = True
        self._executor.create_task(lambda: None)  # merely woken, the executor would wait on
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self) -> None:
        while not self._stopped:
            self._executor.spin_once(timeout_sec=0.2)


def _sendable(value: object) -> object:
    if isinstance(value, str) and "\0" in value:
        raise InputError("a name holds a control character, at which ROS would cut it short")
    return array.array("B", value) if isinstance(value, bytes) else value


def _where() -> str:
    return f"in ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}: is `ortho run` running?"
