"""`ortho train`."""

import argparse
import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show_figures
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.recognition.model_settings import AUTOENCODERS, AutoencoderSettings
from ortho_recognition.runtime.allocator import keep_freed_memory


def add_commands(commands: Commands) -> None:
    about = "Train a network; use the result with --weights"
    models = commands.add_parser("train", help=about, description=about).add_subparsers(required=True, metavar="MODEL")

    def add(
        name: str,
        about: str,
        run: Callable[[Arguments], None],
        *groups: type[Settings],
        epochs: int,
        generated: int,
        of_what: str,
    ) -> argparse.ArgumentParser:
        parser = command(models, name, about, run, *groups)
        parser.add_argument("--output", type=Path, required=True, help="Folder for the weights")
        parser.add_argument("--seed", type=at_least(0), default=0)
        if epochs:
            parser.add_argument("--epochs", type=at_least(1), default=epochs, help="(default: %(default)s)")
        if of_what:
            parser.add_argument(
                "--generated", type=at_least(0), default=generated, help=f"Generated {of_what} (default: %(default)s)"
            )
        return parser

    shapes = "objects of each shape"
    for name in (*AUTOENCODERS, "den_custom"):
        if name == "den_custom":
            parser = add(
                name,
                "3D_DEN's own MobileNetV2, from labels",
                partial(networks, name),
                DatasetSettings,
                epochs=8,
                generated=0,
                of_what="",
            )
        else:
            parser = add(
                name,
                "An autoencoder of views",
                partial(networks, name),
                DatasetSettings,
                AutoencoderSettings,
                epochs=20,
                generated=12,
                of_what=shapes,
            )
        parser.add_argument(
            "data", nargs="*", type=Path, help="Datasets or folders of clouds; a test split is left out"
        )
        parser.add_argument("--resume", action="store_true", help="Go on from the checkpoint in the output folder")
    parser = add(
        "segmenter", "What merges patches into objects", segmenter, epochs=12, generated=3000, of_what="scenes"
    )
    parser.add_argument("data", nargs="?", type=Path, help="A depth folder with labels")
    parser.add_argument("--scans", type=Path, help="A folder of meshes in metres, to put into the generated scenes")
    about = "What fusion decides by, and the sample views for other models' unknown rule"
    parser = add("calibration", about, calibration, epochs=0, generated=12, of_what=shapes)
    parser.add_argument("--episodes", type=at_least(20), default=4000, help="Of teaching (default: %(default)s)")
    for name, about in (
        ("scans", "Textured meshes in metres, to render in generated scenes"),
        ("mosd", "mOSD's learning scenes, as a depth folder"),
        ("photos", "Photos, a folder a category and a subfolder an object; the first two objects of each are used"),
        ("cad", "A dataset without sizes, such as ModelNet; its test split is left out"),
    ):
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER", help=about)


def networks(model: str, arguments: Arguments) -> None:
    keep_freed_memory()
    import numpy as np

    from ortho_recognition.datasets.dataset import Dataset
    from ortho_recognition.simulation.samples import generated_samples
    from ortho_recognition.training.view_networks import train_autoencoder, train_custom_mobilenet

    datasets = [Dataset(path, DatasetSettings.taken_from(vars(arguments))) for path in arguments.data]
    generated = getattr(arguments, "generated", 0)
    if not generated and not any(item.split != "test" for dataset in datasets for item in dataset.items):
        raise InputError("there is nothing to train on: name a dataset with objects outside its test split")
    examples = itertools.chain(
        *(dataset.examples(without_split="test") for dataset in datasets),
        generated_samples(generated, 4, np.random.default_rng(arguments.seed)),
    )
    job = (examples, arguments.epochs, arguments.seed, arguments.output, arguments.resume)
    settings = AutoencoderSettings.taken_from(vars(arguments))
    history = train_custom_mobilenet(*job) if model == "den_custom" else train_autoencoder(model, settings, *job)
    show_figures(
        arguments, {"weights": str(arguments.output / f"{model}.safetensors"), "epochs": len(history), **history[-1]}
    )


def segmenter(arguments: Arguments) -> None:
    keep_freed_memory()
    from ortho_recognition.io.recordings.depth_folder import DepthFolder
    from ortho_recognition.training.segmenter import resting_scans, train_segmenter

    folder = DepthFolder(arguments.data) if arguments.data else None
    real = [folder.rgbd(name) for name in folder.names] if folder else []
    if not arguments.generated and not any(rgbd.labels.any() for rgbd in real):
        raise InputError("there is nothing to train on: no labelled scenes and no generated ones")
    arguments.output.mkdir(parents=True, exist_ok=True)
    scans, file = resting_scans(arguments.scans) if arguments.scans else [], arguments.output / "segmenter.safetensors"
    train_segmenter(real, arguments.generated, arguments.epochs, arguments.seed, file, scans)
    show_figures(arguments, {"weights": str(file)})


def calibration(arguments: Arguments) -> None:
    keep_freed_memory()
    from ortho_recognition.training.calibration import calibrate
    from ortho_recognition.training.fitting_views import Sources

    if arguments.generated < 4:
        raise InputError("the calibration needs at least 4 generated objects of each shape")
    arguments.output.mkdir(parents=True, exist_ok=True)
    sources = Sources(arguments.scans, arguments.mosd, arguments.photos, arguments.cad)
    calibrate(sources, arguments.generated, arguments.episodes, arguments.seed, arguments.output)
    show_figures(arguments, {"weights": str(arguments.output)})
