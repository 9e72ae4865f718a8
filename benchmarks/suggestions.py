"""How long a suggestion takes in the running nodes, and the rate of perception meanwhile."""

import time

from bench import figure, print_table, scratch_folder
from helpers import eventually, still_life
from running import running, settled

from ortho_recognition.evaluation.meters import resident_megabytes
from ortho_recognition.msg import ObjectArray
from ortho_recognition.ros.camera_output import GeneratedCamera
from ortho_recognition.ros.client import Client
from ortho_recognition.simulation.scenes import sweep

RATE = 30.0  # Hz


def guess_at_everything(client):
    """Returns how many objects got a guess."""
    reply = settled(client)
    assert not reply.suggestions_problem, reply.suggestions_problem
    return sum(bool(question.suggestions) for question in reply.questions)


def measure(folder, rgbd_images):
    options = ("--memory", folder / "memory", "--depth", "camera/depth", "--color", "camera/color", "--no-web")
    with running("run", *options) as run, Client(run.namespace, patience=60) as client:
        camera, stamps = GeneratedCamera(client.node, "camera", RATE), set()
        client.node.create_subscription(ObjectArray, "objects", lambda m: stamps.add(str(m.header.stamp)), 10)

        def timed(work):
            before, start = len(stamps), time.monotonic()
            result = work()
            seconds = time.monotonic() - start
            return result, seconds, (len(stamps) - before) / seconds

        camera.show(still_life())
        client.objects(lambda message: len(message.objects) == 3)
        eventually(lambda: run.log.count("ready") == 2)
        time.sleep(2)
        _, cold, cold_rate = timed(lambda: guess_at_everything(client))
        camera.show(rgbd_images + rgbd_images[::-1])
        time.sleep(3)
        _, _, idle_rate = timed(lambda: time.sleep(4))
        count, seconds, busy_rate = timed(lambda: guess_at_everything(client))
        client.find("a red thing")
        megabytes = resident_megabytes(run.word_helpers()[0])
    rates = (f"{rate:.1f}" for rate in (idle_rate, cold_rate, busy_rate))
    return [count, figure(1000 * seconds / count), figure(cold), *rates, figure(megabytes)]


def main():
    with scratch_folder() as scratch:
        rows = [measure(scratch, sweep(count, 30, 4242)) for count in (5, 12)]
    rates = ["Hz before", "Hz while loading", "Hz while guessing"]
    print_table(["Objects", "ms an object", "Seconds to the first three", *rates, "Helper's MB"], rows)


main()
