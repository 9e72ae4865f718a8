"""Real nodes in other processes."""

import itertools
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from helpers import ORTHO, eventually, ortho_json

from ortho_recognition.ros.client import Client

NUMBERS = itertools.count()


def new_namespace():
    """So that nothing of an earlier test's nodes is still on the graph."""
    return f"/test_{os.getpid()}_{next(NUMBERS)}"


class Run:
    """`ortho run`, or another command that starts nodes."""

    def __init__(self, arguments, namespace, prefix=(), environment=None):
        self.namespace, self._log = namespace, tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        command = [*prefix, *ORTHO, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log, env=environment
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def url(self):
        return eventually(lambda: re.search(r"page: (http\S+)", self.log))[1]

    def children(self):
        return [
            int(pid) for pid in Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        ]

    def node(self, name):
        """The process id of a node that it has started."""
        words = {pid: Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in self.children()}
        return next((pid for pid in words if "node" in words[pid] and name in words[pid]), None)

    def word_helpers(self):
        """The ids of the processes that the recognition node has started."""
        tasks = Path(f"/proc/{self.node('recognition')}/task")
        return [int(pid) for file in tasks.glob("*/children") for pid in file.read_text().split()]

    def say(self, *arguments):
        return ortho_json(*arguments, "--namespace", self.namespace)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()


@contextmanager
def running(*arguments, namespace=None, **options):
    namespace = namespace or new_namespace()
    placed = ("--namespace", namespace) if arguments[0] == "run" else ("--ros-args", "-r", f"__ns:={namespace}")
    run = Run([*arguments, *placed], namespace, **options)
    try:
        yield run
    finally:
        run.stop()
        print(run.log)
    assert "Traceback" not in run.log


@contextmanager
def system(memory, *arguments, environment=None):
    """`ortho run` on a generated camera of the test's own."""
    from ortho_recognition.ros.camera_output import GeneratedCamera

    options = ("--memory", memory, "--depth", "camera/depth", "--color", "camera/color", "--port", 0)
    with (
        running("run", *options, *arguments, environment=environment) as run,
        Client(run.namespace, patience=60) as client,
    ):
        yield run, client, GeneratedCamera(client.node, "camera")


def ids_in_view(client, count):
    """Left to right, once the recognition node has seen them all."""
    objects = client.objects(lambda message: len(message.objects) == count).objects
    ids = [obj.id for obj in sorted(objects, key=lambda obj: obj.pose.position.x)]
    eventually(lambda: all(not refused(client, "ask", object_id=object_id) for object_id in ids))
    return ids


def settled(client, seconds=300):
    """The response of `suggest`, once no guess is pending. The word model yields to all else on the machine."""
    return eventually(lambda: not (reply := client.call("suggest")).suggestions_pending and reply, seconds)


def refused(client, service, **fields):
    """The refusal's message, or nothing."""
    from ortho_recognition.core.errors import InputError

    try:
        client.call(service, **fields)
    except InputError as error:
        return str(error)
    return ""


def labels(client, *expected):
    return client.objects(lambda message: sorted(obj.category for obj in message.objects) == sorted(expected))


def diagnosis(client, text):
    """Wait until the perception node's diagnostics say this."""
    from diagnostic_msgs.msg import DiagnosticArray

    name = client.node.resolve_topic_name("perception")
    said = client.next_message(
        DiagnosticArray, "/diagnostics", lambda m: m.status[0].name == name and text in m.status[0].message
    )
    return said.status[0]


def finished(future):
    eventually(future.done)
    return future.result()
