"""`ortho benchmark`."""

import tempfile
from pathlib import Path
from typing import Any

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show_figures
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.environment import isolate, tune_for_streaming
from ortho_recognition.runtime.allocator import keep_freed_memory

GENERATED_FRAMES = 30
RESOLUTIONS = {"640x480": (640, 480), "1280x720": (1280, 720)}


def add_commands(commands: Commands) -> None:
    parser = command(
        commands, "benchmark", "Time each stage beside the Open3D and PyTorch baseline", benchmark, ModelSettings
    )
    parser.add_argument("source", nargs="?", type=Path, help="A depth folder with colour; by default generated frames")
    parser.add_argument("--objects", type=at_least(1), default=5, help="In generated frames (default: %(default)s)")
    parser.add_argument("--resolution", choices=RESOLUTIONS, default="640x480", help="Of generated frames")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--live", choices=("depth", "points"), help="Instead, time the real nodes on a 30 Hz stream of these"
    )
    kind.add_argument(
        "--categories", type=at_least(10), help="Instead, time a memory of this many categories, 50 lessons each"
    )
    parser.add_argument("--page", action="store_true", help="With --live, keep the teacher's page open")
    parser.add_argument("--seconds", type=at_least(1), default=15, help="Of a live stream (default: %(default)s)")


def benchmark(arguments: Arguments) -> None:
    settings = ModelSettings.taken_from(vars(arguments))
    if arguments.live:
        with tempfile.TemporaryDirectory() as scratch:
            isolate(Path(scratch))
            tune_for_streaming()
            from ortho_recognition.ros.replay.live_benchmark import benchmark_live

            figures = benchmark_live(
                _rgbd_images(arguments),
                settings,
                arguments.live == "points",
                arguments.page,
                arguments.seconds,
                Path(scratch),
            )
    else:
        keep_freed_memory()
        from ortho_recognition.evaluation.memory_speed import benchmark_memory
        from ortho_recognition.evaluation.speed import benchmark_frames

        figures = (
            benchmark_memory(arguments.categories, settings)
            if arguments.categories
            else benchmark_frames(_rgbd_images(arguments), settings)
        )
    show_figures(arguments, figures)


def _rgbd_images(arguments: Arguments) -> list[Any]:
    from ortho_recognition.io.recordings.depth_folder import DepthFolder
    from ortho_recognition.simulation.scenes import sweep

    if arguments.source is None:
        return sweep(arguments.objects, GENERATED_FRAMES, 0, *RESOLUTIONS[arguments.resolution])
    folder = DepthFolder(arguments.source)
    return [folder.rgbd(name) for name in folder.names[:300]]
