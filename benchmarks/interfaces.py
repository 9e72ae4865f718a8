"""Time each feature through each interface, on a small and a large input. Prints the figures of docs/speed.md.

With `--small`, only the small input is timed.
"""

import base64
import itertools
import json
import shutil
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import bench
import trimesh
from bench import figure, print_table, scratch_folder
from browsing import chromium, click, request
from helpers import body, eventually, ortho, ortho_json
from moveit_msgs.msg import CollisionObject
from recordings import camera_entries, write_bag, write_depth_folder
from running import ids_in_view, settled, system
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from ortho_recognition import Photo, Pipeline, Recognizer, Segmenter
from ortho_recognition.core.transforms import seconds
from ortho_recognition.datasets.importing import import_lessons
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.evaluation.memory_speed import example_maker, fill_memory
from ortho_recognition.io.files.pcd import write_pcd
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.io.recordings.playback import recorded_frames
from ortho_recognition.io.recordings.recording import open_recording
from ortho_recognition.msg import ObjectArray
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.conversions import cloud_message
from ortho_recognition.simulation.scenes import sweep

INTERFACES = ("Library", "Command line", "ROS", "Web")
NAME, WANTED = "category 1", "wanted"
WORDS = (f"thing number {number}" for number in itertools.count())  # new ones each time, or they would be remembered
LONG = 300  # milliseconds; what takes longer varies little, and is timed once
SETTLE = 0.12  # seconds in which the nodes score the objects again after a change
SOURCES = {
    "Detect in a bag of 30 frames": "bag",
    "Detect in a folder of 30 frames": "frames",
    "Detect in a binary PCD": "frame.pcd",
    "Detect in an ASCII PLY": "frame.ply",
}

CLICK_TO_LABEL = """
const [name, done] = arguments, labels = document.getElementById("labels"), start = performance.now();
new MutationObserver(() => labels.textContent.includes(name) && done(performance.now() - start))
  .observe(labels, { subtree: true, childList: true, characterData: true });
document.getElementById("name").value = name;
document.getElementById("teach").click();
"""


@dataclass(frozen=True)
class Size:
    objects: int
    resolution: tuple[int, int]
    categories: int
    mesh_subdivisions: int
    checks_everywhere: bool  # a large check takes a minute through any interface, so only the library's is timed


SIZES = (Size(5, (640, 480), 10, 0, True), Size(20, (1280, 720), 200, 4, False))


def milliseconds(work, repeats=5, afterwards=lambda: None):
    times = [bench.milliseconds(work, 1, afterwards)]
    while len(times) < repeats and min(times) < LONG:
        times.append(bench.milliseconds(work, 1, afterwards))
    return statistics.median(times)


def make_memory(folder, size):
    fill_memory(folder / "memory", size.categories, example_maker(size.categories), ModelSettings())


def make_files(folder, size):
    rgbd_images = sweep(size.objects, 30, 4242, *size.resolution)
    (folder / "photo.jpg").write_bytes(encode_image(rgbd_images[0].colors, ".jpg"))
    write_bag(folder / "bag", camera_entries(rgbd_images, 30))
    write_depth_folder(folder / "frames", rgbd_images)
    frame = rgbd_images[0].frame()
    write_pcd(folder / "frame.pcd", frame.points, rgbd_images[0].colors)
    cloud = trimesh.PointCloud(frame.points.reshape(-1, 3), rgbd_images[0].colors.reshape(-1, 3))
    cloud.export(folder / "frame.ply", encoding="ascii")
    teapot = trimesh.Trimesh((mesh := body("teapot").mesh).vertices, mesh.faces)
    for _ in range(size.mesh_subdivisions):
        teapot = teapot.subdivide()
    teapot.export(folder / "teapot.stl")
    return rgbd_images


def through_the_library(folder, rgbd_images):
    yield "Start", milliseconds(lambda: Recognizer(folder / "memory").close(), 3)
    with Recognizer(folder / "memory") as recognizer:

        def detect(source):
            pipeline = Pipeline(recognizer)
            for recorded in recorded_frames(open_recording(folder / source), 0, pipeline.perceiver):
                pipeline.process(recorded.frame)

        detect("frame.pcd")  # loads the compiled loops
        for feature, source in SOURCES.items():
            yield feature, milliseconds(partial(detect, source), 3)
        pipeline, frames = Pipeline(recognizer), itertools.cycle(rgbd_images + rgbd_images[::-1])
        yield "Objects in view", milliseconds(lambda: pipeline.process(next(frames).frame()), 60)
        pipeline.teach(pipeline.percept.tracks[0].id, WANTED)
        assert pipeline.find(WANTED)
        yield "Find", milliseconds(lambda: pipeline.find(WANTED))
        recognizer.undo()
        scenes = [Segmenter().segment(rgbd.frame()) for rgbd in rgbd_images[:5]]
        cloud = scenes[0].objects[0]
        recognizer.suggest(cloud)  # loads the word model, and reads the categories' names
        unseen = scenes[1].objects.copy()
        yield "Suggest names for a new view", milliseconds(lambda: recognizer.suggest(unseen.pop()), 3)
        yield "Suggest names again", milliseconds(lambda: recognizer.suggest(cloud))
        recognizer.match_words(next(WORDS), objects := scenes[0].objects)
        yield "Find by new words", milliseconds(lambda: recognizer.match_words(next(WORDS), objects), 3)
        yield "Label image", milliseconds(lambda: scenes.pop().labels)
        yield "Recognise a cloud", milliseconds(lambda: recognizer.ask(cloud))
        yield "List categories", milliseconds(recognizer.categories)
        yield "List lessons", milliseconds(lambda: recognizer.memory.lessons(NAME))
        for feature, change in {
            "Teach": lambda: recognizer.teach(cloud, NAME),
            "Teach from a photo": lambda: recognizer.teach(Photo(rgbd_images[0].colors), NAME),
            "Correct": lambda: recognizer.correct(cloud, NAME),
            "Reject": lambda: recognizer.reject(cloud, NAME),
            "Forget": lambda: recognizer.forget(NAME),
            "Rename": lambda: recognizer.rename(NAME, "other"),
            "Remove a lesson": lambda: recognizer.remove(1),
            "Import a mesh": lambda: import_lessons(recognizer, [folder / "teapot.stl"], DatasetSettings(views=16)),
        }.items():
            yield feature, milliseconds(change, 3, recognizer.undo)
        recognizer.forget(NAME)
        yield "Undo", milliseconds(recognizer.undo, 3, lambda: recognizer.forget(NAME))
        recognizer.undo()
        yield "Redo", milliseconds(recognizer.redo, 3, recognizer.undo)
        yield "History", milliseconds(recognizer.history)
        yield "Check", milliseconds(recognizer.check, 1)
        with closing(Memory(folder / "merged")) as other:
            yield "Merge or export", milliseconds(lambda: other.merge(recognizer.memory), 1)


def through_commands_on_files(folder, size):
    def command(*arguments):
        return partial(ortho_json, *arguments, "--memory", folder / "memory")

    for feature, source in SOURCES.items():
        yield feature, milliseconds(command("detect", folder / source), 3)
    yield "List lessons", milliseconds(command("memory", "list", NAME), 3)
    for feature, arguments in {
        "Forget, on the file": ("forget", NAME),
        "Rename": ("rename", NAME, "other"),
        "Remove a lesson": ("remove", 1),
        "Import a mesh": ("import", folder / "teapot.stl"),
    }.items():
        yield feature, milliseconds(command("memory", *arguments), 3, command("memory", "undo"))
    command("memory", "remove", 1)()
    yield "Undo", milliseconds(command("memory", "undo"), 1)
    yield "Redo", milliseconds(command("memory", "redo"), 1, command("memory", "undo"))
    if size.checks_everywhere:
        yield "Check", milliseconds(command("memory", "check"), 1)
    yield "Merge or export", milliseconds(command("memory", "export", folder / "copy.sqlite"), 1)
    yield "Restore", milliseconds(command("memory", "restore", folder / "copy.sqlite"), 1)


def delay(client, kind, topic):
    """Median milliseconds from a frame's stamp to the message that it leads to."""
    delays = []
    subscription = client.node.create_subscription(
        kind, topic, lambda message: delays.append(time.time() - seconds(message.header.stamp)), 2
    )
    eventually(lambda: len(delays) > 7)
    client.node.destroy_subscription(subscription)
    return 1000 * statistics.median(delays[1:])


def fill_a_planning_scene(client, count):
    added = set()
    subscription = client.node.create_subscription(CollisionObject, "collision_object", lambda m: added.add(m.id), 10)
    eventually(lambda: len(added) >= count, pause=0.002)
    client.node.destroy_subscription(subscription)


def through_running_nodes(folder, size, rgbd_images):
    start = time.perf_counter()
    with system(shutil.copy(folder / "memory", folder / "live")) as (run, client, camera):
        eventually(lambda: run.log.count("ready") == 3, pause=0.01)
        yield "ROS", "Start", 1000 * (time.perf_counter() - start)
        camera.show(rgbd_images[:1])
        seen, url = ids_in_view(client, len(client.objects(lambda m: m.objects).objects))[0], run.url()
        cloud = cloud_message(Segmenter().segment(rgbd_images[0].frame()).objects[0])
        # The word model looks at every object now, and so disturbs none of the timings.
        settled(client)
        client.find(next(WORDS))

        def post(service, **fields):
            text = json.dumps(fields, default=lambda data: base64.b64encode(data).decode())
            assert request(url, "POST", f"/api/{service}", text, Content_Type="application/json")[0] == 200

        for feature, kind, topic in (
            ("Objects in view", ObjectArray, "objects"),
            ("Label image", Image, "labels"),
            ("Label image of the depth", Image, "depth_labels"),
            ("2D detections", Detection2DArray, "detections_2d"),
        ):
            yield "ROS", feature, delay(client, kind, topic)
        count = len((latest := client.objects()).objects) + len(latest.surfaces)
        filling = milliseconds(partial(fill_a_planning_scene, client, count), 3, partial(time.sleep, 0.25))
        yield "ROS", "Fill a planning scene", filling

        def find():
            assert client.find(WANTED, 10).success

        client.call("teach", object_id=seen, category=WANTED)
        find()
        yield "ROS", "Find", milliseconds(find, 41, partial(time.sleep, 0.03))
        yield "Command line", "Find", milliseconds(partial(run.say, "find", WANTED), 3)
        client.call("undo")
        yield "ROS", "Find by new words", milliseconds(lambda: client.find(next(WORDS)), 3)
        find_words = partial(ortho, "find", "--timeout", 0, "--namespace", run.namespace)
        yield "Command line", "Find by new words", milliseconds(lambda: find_words(next(WORDS)), 3)

        photo = folder / "photo.jpg"
        lesson = {"object_id": seen, "category": NAME}
        for feature, service, fields, changes, command in (
            ("Ask", "ask", {"object_id": seen}, False, "ask"),
            ("Suggest names again", "suggest", {}, False, "suggest"),
            ("Recognise a cloud", "recognize", {"objects": [cloud]}, False, None),
            ("Inspect", "inspect", {"object_id": seen}, False, "inspect"),
            ("List categories", "list_categories", {}, False, "categories"),
            ("List lessons", "list_lessons", {"category": NAME, "skip": 0}, False, None),
            ("Teach", "teach", lesson, True, "teach"),
            ("Teach from a photo", "teach_photo", {"image": photo.read_bytes(), "category": NAME}, True, "teach-photo"),
            ("Correct", "correct", lesson, True, "correct"),
            ("Reject", "reject", lesson, True, "reject"),
            ("History", "history", {}, False, "history"),
            ("Forget", "forget", {"category": NAME}, True, "forget"),
            ("Rename", "rename", {"category": NAME, "new_name": "other"}, True, None),
            ("Remove a lesson", "remove_lesson", {"lesson_id": 1}, True, None),
        ):

            def settle(changes=changes):
                if changes:
                    client.call("undo")
                    time.sleep(SETTLE)

            yield "ROS", feature, milliseconds(partial(client.call, service, **fields), 5, settle)
            if service not in ("ask", "recognize"):
                yield "Web", feature, milliseconds(partial(post, service, **fields), 5, settle)
            if command:
                words = [photo if isinstance(value, bytes) else value for value in fields.values()]
                yield "Command line", feature, milliseconds(partial(run.say, command, *words), 3, settle)

        def forget():
            client.call("forget", category=NAME)
            time.sleep(SETTLE)

        forget()
        for interface, undo in (("ROS", partial(client.call, "undo")), ("Web", partial(post, "undo"))):
            yield interface, "Undo", milliseconds(undo, 5, forget)
        client.call("undo")
        for interface, call in (("ROS", client.call), ("Web", post)):
            yield interface, "Redo", milliseconds(partial(call, "redo"), 5, partial(client.call, "undo"))
            if size.checks_everywhere:
                yield interface, "Check", milliseconds(partial(call, "check"), 1)
        yield "Command line", "Objects in view", milliseconds(partial(run.say, "objects"), 3)
        yield "Command line", "Doctor", milliseconds(partial(run.say, "doctor"), 3)
        with chromium() as browser:
            opened = time.perf_counter()
            browser.get(url)
            click(browser, f'button[data-id="{seen}"]')
            yield "Web", "Start", 1000 * (time.perf_counter() - opened)
            clicks = [time.sleep(0.5) or browser.execute_async_script(CLICK_TO_LABEL, f"name {n}") for n in range(5)]
            yield "Web", "From a click to the new label", statistics.median(clicks)


def main():
    cells = defaultdict(lambda: defaultdict(list))
    with scratch_folder() as scratch:
        sizes, start = SIZES[: 1 if "--small" in sys.argv else None], time.monotonic()
        folders = [scratch / str(number) for number in range(len(sizes))]
        for folder in folders:
            folder.mkdir()
        # Side by side, and all before anything is timed.
        with ProcessPoolExecutor(2) as workers:
            memories = workers.map(make_memory, folders, sizes)
            images = list(workers.map(make_files, folders, sizes))
            list(memories)
        for number, (folder, size, rgbd_images) in enumerate(zip(folders, sizes, images, strict=True)):
            for interface, feature, value in itertools.chain(
                (("Library", *timed) for timed in through_the_library(folder, rgbd_images)),
                (("Command line", *timed) for timed in through_commands_on_files(folder, size)),
                through_running_nodes(folder, size, rgbd_images),
            ):
                print(f"{time.monotonic() - start:.0f} s:", number, interface, feature, figure(value), file=sys.stderr)
                cells[feature][interface].append(figure(value))
    rows = [[feature, *(" / ".join(row[name]) for name in INTERFACES)] for feature, row in cells.items()]
    print_table(["Feature", *INTERFACES], rows)


if __name__ == "__main__":
    main()
