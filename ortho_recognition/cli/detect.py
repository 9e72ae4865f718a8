"""`ortho detect`: the pipeline on a recording, without ROS."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

from ortho_recognition.cli.options import Arguments, Commands, command
from ortho_recognition.cli.output import object_record, object_table, show
from ortho_recognition.core.errors import InputError
from ortho_recognition.perception.settings import CameraSettings, SceneSettings
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.runtime.allocator import keep_freed_memory

if TYPE_CHECKING:
    from ortho_recognition.io.recordings.playback import RecordedFrame
    from ortho_recognition.perception.perceiver import TrackedObject
    from ortho_recognition.pipeline import Pipeline


class FrameResult(TypedDict):
    name: str
    success: bool
    problem: str
    objects: list[dict[str, object]]
    hidden: NotRequired[list[dict[str, object]]]
    frame_id: NotRequired[str]


def add_commands(commands: Commands) -> None:
    about = "Find and name the objects in a recording, without ROS"
    parser = command(commands, "detect", about, detect, CameraSettings, SceneSettings, MemorySettings, ModelSettings)
    parser.add_argument("source", type=Path, help="A bag, a depth folder, or a PCD or PLY file")
    parser.add_argument("--stills", action="store_true", help="Take each frame on its own, with no tracking")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="Save a labelled picture of each frame here")


def detect(arguments: Arguments) -> int:
    from ortho_recognition.io.recordings.playback import recorded_frames
    from ortho_recognition.io.recordings.recording import open_recording
    from ortho_recognition.pipeline import Pipeline
    from ortho_recognition.recognition.recognizer import Recognizer

    keep_freed_memory()
    camera = CameraSettings.taken_from(vars(arguments))
    recording = open_recording(arguments.source, camera)
    memory = MemorySettings(arguments.memory).existing_path()
    recognizer = Recognizer(memory, **vars(ModelSettings.taken_from(vars(arguments))))
    pipeline = Pipeline(recognizer, SceneSettings.taken_from(vars(arguments)))
    results = []
    for recorded in recorded_frames(recording, camera.metres_per_unit, pipeline.perceiver):
        if arguments.stills:
            pipeline.reset()
        results.append(result := _process(pipeline, recorded, arguments.pictures))
        if not arguments.json:
            print(
                f"frame {result['name']}: {result['problem']}".rstrip(": "),
                object_table(result["objects"]),
                sep="\n",
                end="\n\n",
            )
    failed = [result["problem"] for result in results if not result["success"]]
    if len(failed) == len(results):
        raise InputError(failed[0] if failed else f"{arguments.source} holds no frames")
    if arguments.json:
        show(arguments, {"success": True, "frames": results}, "")
    if failed:
        print(
            f"ortho: {len(failed)} of {len(results)} frames could not be used; the first: {failed[0]}", file=sys.stderr
        )
    return 0


def _process(pipeline: "Pipeline", recorded: "RecordedFrame", pictures: Path | None) -> FrameResult:
    from ortho_recognition.io.messages.images import encode_image
    from ortho_recognition.perception.picture import labelled_picture

    result: FrameResult = {"name": recorded.name, "success": False, "problem": recorded.problem, "objects": []}
    if recorded.frame is None:
        return result
    try:
        objects = pipeline.process(recorded.frame)
    except InputError as error:
        return result | {"problem": str(error)}
    scene = pipeline.percept.scene
    if pictures:
        pictures.mkdir(parents=True, exist_ok=True)
        (pictures / f"{recorded.name}-objects.png").write_bytes(
            encode_image(labelled_picture(recorded.frame, objects), ".png")
        )
    return result | {
        "success": True,
        "frame_id": pipeline.percept.frame_id,
        "problem": scene.problem or "; ".join(filter(None, (recorded.problem, scene.warning))),
        "objects": [_record(obj) for obj in objects],
        "hidden": [_record(obj) for obj in pipeline.hidden],
    }


def _record(obj: "TrackedObject") -> dict[str, object]:
    from ortho_recognition.core.arrays import quaternion_of

    record = object_record(obj, obj.box.centre, quaternion_of(obj.box.pose[:3, :3]), obj.box.size)
    return record | {"estimated": obj.box.estimated, "surface": obj.segment.surface}
