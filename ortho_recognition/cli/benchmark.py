"""`ortho benchmark`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show, show_figures, table
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.environment import isolate, tune_for_streaming
from ortho_recognition.runtime.allocator import keep_freed_memory

if TYPE_CHECKING:
    from ortho_recognition.io.rgbd_image import RgbdImage

GENERATED_FRAMES, MOST_FRAMES = 30, 300
RESOLUTIONS = {"640x480": (640, 480), "1280x720": (1280, 720)}


def add_commands(commands: Commands) -> None:
    parser = command(
        commands, "benchmark", "Time each stage beside the Open3D and PyTorch baseline", benchmark, ModelSettings
    )
    parser.add_argument(
        "recordings", nargs="*", type=Path, help="Depth folders with colour; by default generated frames"
    )
    parser.add_argument("--objects", type=at_least(1), default=5, help="In generated frames (default: %(default)s)")
    parser.add_argument("--resolution", choices=RESOLUTIONS, default="640x480", help="Of generated frames")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--live",
        choices=("depth", "points", "realsense"),
        help="Instead, time the real nodes on a 30 Hz stream of depth images, clouds, or a generated RealSense's "
        "848x480 depth with unregistered 1280x720 colour",
    )
    kind.add_argument(
        "--categories", type=at_least(10), help="Instead, time a memory of this many categories, 50 lessons each"
    )
    parser.add_argument("--page", action="store_true", help="With --live, keep the teacher's page open")
    parser.add_argument("--seconds", type=at_least(1), default=15, help="Of a live stream (default: %(default)s)")


def benchmark(arguments: Arguments) -> None:
    settings = ModelSettings.taken_from(vars(arguments))
    if arguments.live:
        _live(arguments, settings)
        return
    keep_freed_memory()
    if arguments.categories:
        from ortho_recognition.evaluation.memory_speed import benchmark_memory

        show_figures(arguments, benchmark_memory(arguments.categories, settings))
    else:
        _beside_the_baseline(arguments, settings)


def _live(arguments: Arguments, settings: ModelSettings) -> None:
    if len(arguments.recordings) > 1:
        raise InputError("--live streams one recording at a time")
    if arguments.live == "realsense" and arguments.recordings:
        raise InputError("--live realsense streams generated frames, not a recording")
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        tune_for_streaming()
        from ortho_recognition.ros.replay.live_benchmark import benchmark_live
        from ortho_recognition.simulation import realsense

        frames = (
            realsense.sweep(arguments.objects, GENERATED_FRAMES)
            if arguments.live == "realsense"
            else _rgbd_images(next(iter(arguments.recordings), None), arguments)
        )
        figures = benchmark_live(
            frames, settings, arguments.live == "points", arguments.page, arguments.seconds, Path(scratch)
        )
    show_figures(arguments, figures)


def _beside_the_baseline(arguments: Arguments, settings: ModelSettings) -> None:
    from ortho_recognition.evaluation.speed import benchmark_frames, worst_speedups

    recordings = {
        str(folder or "generated"): benchmark_frames(_rgbd_images(folder, arguments), settings)
        for folder in arguments.recordings or [None]
    }
    columns = list(recordings.values())
    worst = worst_speedups(columns)
    rows = [(figure, *(column[figure] for column in columns), worst.get(figure, "")) for figure in columns[0]]
    show(arguments, {"recordings": recordings, "worst": worst}, table(("figure", *recordings, "worst"), rows))


def _rgbd_images(path: Path | None, arguments: Arguments) -> "list[RgbdImage]":
    from ortho_recognition.io.recordings.depth_folder import DepthFolder
    from ortho_recognition.simulation.scenes import sweep

    if path is None:
        return sweep(arguments.objects, GENERATED_FRAMES, 0, *RESOLUTIONS[arguments.resolution])
    folder = DepthFolder(path)
    return [folder.rgbd(name) for name in folder.names[:MOST_FRAMES]]
