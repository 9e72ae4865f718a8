"""`ortho run` on a looping 30 Hz bag, with teaching going on. Usage: long_run.py [MINUTES [DEPTH_FOLDER]]"""

import itertools
import sys
import time
from pathlib import Path

from bench import print_table, scratch_folder
from recordings import camera_entries, write_bag
from running import refused, running

from ortho_recognition.evaluation.meters import resident_megabytes
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.msg import ObjectArray
from ortho_recognition.ros.client import Client
from ortho_recognition.simulation.scenes import sweep

LESSON_INTERVAL = 5  # seconds
NODES = ("recognition", "replay", "perception", "web")  # in the order of their start


def minutes_of(run, client, minutes):
    frames, latest, numbers = [0], [client.objects(lambda message: message.objects)], itertools.count()

    def receive(message):
        frames[0] += message.header.stamp != latest[0].header.stamp
        latest[0] = message

    client.node.create_subscription(ObjectArray, "objects", receive, 30)
    for minute in range(1, minutes + 1):
        start, frames[0] = time.monotonic(), 0
        while time.monotonic() - start < 60:
            objects, number = sorted(latest[0].objects, key=lambda obj: obj.size.z), next(numbers)
            service, rank = "teach" if number % 4 else "correct", number % max(len(objects), 1)
            # A loop gives every object a new id, so now and then a lesson comes too late.
            late = not objects or refused(client, service, object_id=objects[rank].id, category=f"object {rank}")
            time.sleep(0.2 if late else LESSON_INTERVAL)
        rate, sizes = frames[0] / (time.monotonic() - start), [resident_megabytes(pid) for pid in run.children()]
        yield minute, f"{rate:.1f}", sum(client.call("list_categories").counts), *(f"{size:.1f}" for size in sizes)


def main(minutes=20, source=None):
    with scratch_folder() as scratch:
        folder = source and DepthFolder(Path(source))
        rgbd_images = map(folder.rgbd, folder.names) if folder else sweep(5, 90, 11)
        write_bag(scratch / "bag", camera_entries(rgbd_images, 30))
        with (
            running("run", scratch / "bag", "--loop", "--port", 0) as run,
            Client(run.namespace, patience=60) as client,
        ):
            headings = ["Minute", "Frames a second", "Lessons", *(f"{name}, MB" for name in NODES)]
            print_table(headings, minutes_of(run, client, int(minutes)))


main(*sys.argv[1:])
