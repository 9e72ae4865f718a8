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
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from ortho_recognition import srv
from ortho_recognition.action import Find
from ortho_recognition.core.category import category_name
from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.msg import ObjectArray
from ortho_recognition.recognition.operations import OPERATIONS
from ortho_recognition.ros.callbacks import send_goal, still_offered
from ortho_recognition.ros.node_settings import NAMESPACE, checked_timeout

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
LONGEST_FLOAT32 = 3.4e38


class Services:
    """Blocking calls through a node that some other thread spins."""

    def __init__(self, node: Node, patience: float, prefix: str = "") -> None:
        self.node, self.patience, self._prefix = node, patience, prefix
        self.answer_timeout = ANSWER_TIMEOUT
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()

    def call(self, name: str, **fields: Any) -> Any:
        """The response, if it is a success. A refusal raises InputError with the node's message.

        A change to the memory is sent again while no response comes. Its `request_id` makes it count once.
        """
        operation = OPERATIONS.get(name)
        may_resend = operation is not None and operation.changes
        timeout = SLOW_ANSWER_TIMEOUT if operation and operation.slow else self.answer_timeout
        if may_resend and not fields.get("request_id"):
            fields["request_id"] = os.urandom(12).hex()
        request = SERVICES[name].Request(**{key: _sendable(value) for key, value in fields.items()})
        client = self._client(name)
        self._wait_for(name, client.service_is_ready)
        response = _first_answer(lambda: client.call_async(request), timeout, may_resend)
        if response is None:
            unsure = "; the change may still be made, which the history will show" if may_resend else ""
            raise UnavailableError(f"{name} did not answer within {timeout:g} s{unsure}")
        if not response.success:
            raise InputError(response.message)
        return response

    def _wait_for(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self.patience
        while not is_ready():  # rclpy's own wait looks only four times a second
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"no node offers {self.node.resolve_service_name(self._prefix + name)} {_where()}"
                )
            time.sleep(0.005)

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
        self._finder: Any = None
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

    def find(self, category: str, timeout: float = 0.0) -> Any:
        """The `find` action's result, also where its `error` says that nothing was found. Ctrl-C cancels the goal."""
        goal = Find.Goal(category=category_name(category), timeout=min(checked_timeout(timeout), LONGEST_FLOAT32))
        with self._lock:
            finder = self._finder = self._finder or ActionClient(self.node, Find, "find")
        self._wait_for("find", finder.server_is_ready)
        handle = _first_answer(lambda: send_goal(self.node, finder, goal), ANSWER_TIMEOUT, True, still_offered(finder))
        try:
            done = handle and _first_answer(
                handle.get_result_async, timeout + ANSWER_TIMEOUT, False, still_offered(finder)
            )
        except KeyboardInterrupt:
            _first_answer(handle.cancel_goal_async, 1.0, False)
            raise
        if done is None:
            raise UnavailableError("find did not answer: the perception node has stopped or hangs")
        return done.result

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
        for action in list(self.node.waitables):  # destroy_node leaves an action's ends, and so the node too
            if isinstance(action, ActionClient | ActionServer):
                action.destroy()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self) -> None:
        while not self._stopped:
            self._executor.spin_once(timeout_sec=0.2)


def find_error_name(code: int) -> str | None:
    """Such as 'not_in_view'; None for no error."""
    names = {getattr(Find.Result, name): name.lower() for name in dir(type(Find.Result)) if name.isupper()}
    return names[code] if code else None


def _first_answer(
    send: Callable[[], Future], timeout: float, may_resend: bool, is_there: Callable[[], bool] = lambda: True
) -> Any:
    """The first response; None once `timeout` seconds have passed or the server is no longer there."""
    done, deadline, futures = threading.Event(), time.monotonic() + timeout, list[Future]()
    while True:
        if may_resend or not futures:
            futures.append(send())
            futures[-1].add_done_callback(lambda _: done.set())
        if done.wait(min(RESEND_INTERVAL, timeout)) or time.monotonic() > deadline or not is_there():
            break
    response = next((future.result() for future in futures if future.done()), None)
    for future in futures:
        future.cancel()  # which takes an unanswered request off its client's list
    return response


def _sendable(value: object) -> object:
    if isinstance(value, str) and "\0" in value:
        raise InputError("a name holds a control character, at which ROS would cut it short")
    return array.array("B", value) if isinstance(value, bytes) else value


def _where() -> str:
    return f"in ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}: is `ortho run` running?"
