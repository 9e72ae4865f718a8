import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ORTHO, eventually, lineup, ortho, refusal, views
from recordings import write_depth_folder
from running import ids_in_view, labels, refused, running, system

from ortho_recognition import ObjectCloud, Recognizer
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.operations import OPERATIONS
from ortho_recognition.ros.client import RESEND_INTERVAL, SERVICES, Client
from ortho_recognition.ros.conversions import cloud_message


def test_the_demo(tmp_path):
    done = ortho("demo", "--picture", tmp_path / "demo.png")
    assert done.returncode == 0 and "with 0 wrong names" in done.stdout, done.stdout + done.stderr
    # The second bowl is half as wide again as the first, and of another pattern. It alone may need a lesson.
    assert set(re.findall(r"This (\w+) is too unlike", done.stdout)) <= {"bowl"}
    assert (tmp_path / "demo.png").stat().st_size > 50_000


def test_a_mug_taught_early_is_known_late_and_after_a_restart(data, tmp_path):
    command = ("run", data / "rooms/video", "--memory", tmp_path / "memory", "--no-web")
    with running(*command, "--hold", "--speed", 2) as run, Client(run.namespace, patience=60) as client:
        ids_in_view(client, 5)
        mug = max(run.say("objects")["objects"], key=lambda obj: obj["position"][2])["id"]
        assert run.say("ask", mug)["category"] is None
        run.say("teach", mug, "Mug")
        run.say("resume")
        last = client.objects(lambda message: message.header.stamp.sec == 9)
        assert [obj.id for obj in last.objects if obj.category == "mug"] == [mug]
        assert run.say("ask", mug)["category"] == "mug"
    with running(*command, "--speed", 3) as run, Client(run.namespace, patience=60) as client:
        last = client.objects(
            lambda message: message.header.stamp.sec == 9 and any(obj.category for obj in message.objects)
        )
        farthest = max(last.objects, key=lambda obj: obj.pose.position.z)
        assert farthest.category == "mug" and farthest.id != mug
        assert f"no object has id {mug}" in refusal("ask", mug, "--namespace", run.namespace)


def test_a_second_run_in_one_namespace_stops_and_the_first_keeps_its_lessons(tmp_path):
    write_depth_folder(tmp_path / "table", lineup("mug")[:1])
    command = ("run", tmp_path / "table", "--no-web", "--memory")
    with running(*command, tmp_path / "first") as run, Client(run.namespace, patience=60) as client:
        [mug] = ids_in_view(client, 1)
        assert "already runs in" in refusal(*command, tmp_path / "second", "--namespace", run.namespace)
        run.say("teach", mug, "mug")
        assert run.say("categories")["categories"] == {"mug": 1}
    assert "not a valid namespace" in refusal(*command, tmp_path / "first", "--namespace", "my-robot")


def test_teach_correct_forget_and_their_refusals(tmp_path):
    with system(tmp_path / "memory", "--no-web") as (run, client, camera):
        camera.show(lineup())
        mug, bowl, box = ids_in_view(client, 3)
        run.say("teach", mug, "mgu")
        run.say("teach", bowl, " Bowl ")
        run.say("correct", mug, "杯子")
        labels(client, "杯子", "bowl", "")
        assert list(run.say("categories")["categories"]) == ["bowl", "杯子"]
        assert "empty" in refused(client, "teach", object_id=box, category=" ")
        assert f"in view: {min(mug, bowl, box)}" in refused(client, "correct", object_id=7, category="cup")
        assert "choose from" in refused(client, "forget", category="cup")

        good, broken = cloud_message(views("bowl", 1)[0]), cloud_message(views("bowl", 1)[0])
        broken.points.width *= 2
        assert "too few" in refused(client, "recognize", objects=[good, broken])
        assert [answer.categories[0] for answer in client.call("recognize", objects=[good, good]).answers] == [
            "bowl"
        ] * 2

        run.say("forget", "bowl")
        labels(client, "杯子", "", "")
        camera.show(lineup("mug"))
        eventually(lambda: "no longer in view" in refused(client, "teach", object_id=box, category="box"))


def test_every_operation_has_its_method_its_command_and_a_service_with_its_fields():
    for name, operation in OPERATIONS.items():
        fields = {*operation.parameters, *["request_id"] * operation.changes}
        assert set(SERVICES[name].Request.get_fields_and_field_types()) == fields
        assert callable(getattr(Recognizer, operation.method)) and (operation.command or operation.file_command)


def test_the_commands_reach_the_running_nodes_memory_and_a_repeated_request_counts_once(tmp_path):
    with system(tmp_path / "memory", "--no-web") as (run, client, camera):
        camera.show(lineup())
        mug, bowl, box = ids_in_view(client, 3)
        first = client.call("teach", object_id=mug, category="mgu", request_id="one")
        assert "retracted 'mgu' (lesson" in run.say("teach", mug, "mug")["message"]
        assert client.call("teach", object_id=mug, category="mgu", request_id="one") == first
        second = client.call("teach", object_id=bowl, category="bowl")
        assert "came after" in refused(client, "undo_change", change_id=first.change_id)
        assert "cut it short" in refused(client, "teach", object_id=box, category="box\0 of tea")
        run.say("forget", "mug")
        assert "say which with --memory" in refusal("memory", "undo")
        undone = run.say("memory", "undo")
        assert (undone["message"], undone["memory"]) == ("undid: forget 'mug'", str(tmp_path / "memory"))
        labels(client, "mug", "bowl", "")

        assert "retracted 'bowl'" in run.say("reject", bowl, "bowl")["message"]
        assert client.call("ask", object_id=bowl).categories == ["mug"]
        assert all(
            lesson.rejection and lesson.picture for lesson in client.call("list_lessons", category="bowl").lessons
        )
        assert [client.call(name).message for name in ("undo", "redo")] == [
            "undid: reject 'bowl'",
            "redid: reject 'bowl'",
        ]
        assert run.say("undo")["change_id"] > second.change_id
        assert run.say("history", "--count", 1)["changes"][0]["description"] == "undo: reject 'bowl'"
        os.kill(node := run.node("recognition"), signal.SIGSTOP)
        threading.Timer(RESEND_INTERVAL + 0.5, os.kill, (node, signal.SIGCONT)).start()
        assert client.call("undo_change").message == "undid: teach 'bowl'"  # though it was sent twice
        assert client.call("redo_change").message == "redid: teach 'bowl'"
        assert client.call("history").to_redo[0].description == "reject 'bowl'"
        assert len(client.call("history").changes) == 11
        eventually(lambda: not refused(client, "ask", object_id=box))
        assert run.say("inspect", box)["nearest"] and not client.call("check").findings

        camera.show(lineup("can"))
        eventually(lambda: refused(client, "ask", object_id=box))
        assert not client.call("inspect", object_id=box).in_view
        run.say("teach", box, "box")
        camera.show(lineup())
        labels(client, "mug", "bowl", "box")


def test_the_node_answers_while_it_encodes_an_old_memory(tmp_path):
    with closing(Memory(tmp_path / "memory")) as memory:
        memory.teach(
            [ObjectCloud(view.points[::4] + n / 999, up=view.up) for view in views("mug", 8) for n in range(600)], "mug"
        )
    with running("node", "recognition", "--ros-args", "-p", f"memory:={tmp_path}/memory", "--") as node:
        with Client(node.namespace, patience=60) as client:
            eventually(lambda: "views to go" in node.log, 60)
            asked = [cloud_message(views("mug", 8)[0])]
            eventually(lambda: client.call("recognize", objects=asked).answers[0].categories == ["mug"])
        assert "the memory is encoded" not in node.log


@pytest.mark.parametrize("model", ["vae", "den"])
def test_the_papers_models_in_the_live_node(model, tmp_path):
    with system(tmp_path / "memory", "--model", model, "--no-web") as (_, client, camera):
        camera.show(lineup())
        for object_id, name in zip(ids_in_view(client, 3), ("mug", "bowl", "box"), strict=True):
            client.call("teach", object_id=object_id, category=name)
        named = labels(client, "mug", "bowl", "box").objects
        assert [obj.category for obj in sorted(named, key=lambda obj: obj.pose.position.x)] == ["mug", "bowl", "box"]


def test_a_looping_recording_never_uses_an_id_again(tmp_path):
    write_depth_folder(tmp_path, lineup())
    with (
        running("run", tmp_path, "--loop", "--speed", 0.4, "--no-web") as run,
        Client(run.namespace, patience=60) as client,
    ):
        first = {obj.id for obj in client.objects(lambda message: message.objects).objects}
        client.objects(lambda message: len(message.objects) == 3 and not first & {obj.id for obj in message.objects})
        client.call("replay/pause", data=True)
        ids_in_view(client, 3)
        assert len({tuple(obj.id for obj in client.objects().objects) for _ in range(12)}) == 1


def test_a_ros_1_bag_replays(data):
    with (
        running("run", data / "bags/can_on_floor.bag", "--no-web") as run,
        Client(run.namespace, patience=60) as client,
    ):
        assert len(ids_in_view(client, 1)) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stop_leaves_no_process_behind(number, tmp_path):
    with system(tmp_path / "memory") as (run, _, _):
        eventually(lambda: run.log.count("ready") == 3)
        children = run.children()
        assert len(children) == 3 and run.stop(number) == (-number if number == signal.SIGKILL else 0)
        eventually(
            lambda: (
                not any(
                    (stat := Path(f"/proc/{pid}/stat")).exists() and " Z " not in stat.read_text() for pid in children
                )
            )
        )


def test_an_isolated_node_listens_on_loopback_alone(tmp_path):
    with system(tmp_path / "memory") as (run, _, _):
        eventually(lambda: run.log.count("ready") == 3)
        inodes = {
            os.readlink(fd)[8:-1] for pid in run.children() for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.exists()
        }
        rows = [
            line.split()
            for kind in ("udp", "tcp", "udp6", "tcp6")
            for line in Path(f"/proc/net/{kind}").read_text().splitlines()[1:]
        ]
        assert {socket.inet_ntoa(bytes.fromhex(row[1].split(":")[0])[::-1]) for row in rows if row[9] in inodes} == {
            "127.0.0.1"
        }


def test_commands_say_when_nothing_is_running():
    assert "is `ortho run` running?" in refusal("objects", "--namespace", "/nobody", "--timeout", 0.5)
    assert "no file or folder" in refusal("run", "/nonexistent")


def test_the_help_loads_nothing_heavy():
    imports = subprocess.run(
        [ORTHO[0], "-X", "importtime", *ORTHO[1:], "--help"], capture_output=True, text=True
    ).stderr
    assert "argparse" in imports and not any(f" {name}\n" in imports for name in ("numpy", "rclpy", "numba", "torch"))


@pytest.mark.parametrize("library", ["_rclpy_pybind11", "onnxruntime_pybind11", "libllvmlite"])
def test_a_node_that_is_stopped_while_it_loads_ends_quietly(library):
    with running("node", "recognition") as node:
        eventually(lambda: library in Path(f"/proc/{node.process.pid}/maps").read_text(), pause=0.001)
        assert node.stop() == 0


INTERRUPTED = """
import os, signal, time
from ortho_recognition.runtime.stopping import interruptible
class Finalised:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(9)
def swallowed():
    Finalised()
    time.sleep(9)
def disguised():
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(9)
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error
for work in (swallowed, disguised):
    try:
        with interruptible():
            work()
    except KeyboardInterrupt:
        print(work.__name__)
"""


def test_a_signal_that_a_library_swallows_or_disguises_still_stops_a_command():
    done = subprocess.run([ORTHO[0], "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["swallowed", "disguised"], "")
