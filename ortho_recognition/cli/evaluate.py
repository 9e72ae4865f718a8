"""`ortho evaluate`: the papers' experiments and ours. Each writes JSON and an HTML report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli import evaluate_objects
from ortho_recognition.cli.experiment import Experiment, add_protocol
from ortho_recognition.cli.options import Commands, at_least
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.recognition.model_settings import AUTOENCODERS, ModelSettings

if TYPE_CHECKING:
    from ortho_recognition.datasets.features import Encoded
    from ortho_recognition.evaluation.result import Result
    from ortho_recognition.recognition.encoders.base import Encoder


def add_commands(commands: Commands) -> None:
    about = "Run an experiment, and write its JSON and HTML report"
    protocols = commands.add_parser("evaluate", help=about, description=about).add_subparsers(
        required=True, metavar="PROTOCOL"
    )
    evaluate_objects.add_protocols(protocols)
    _add_scene_protocols(protocols)
    _add_dataset_protocols(protocols)


def _add_scene_protocols(protocols: Commands) -> None:
    about = "Find and name the objects of a depth folder with an objects.csv"
    add_protocol(protocols, "rooms", about, rooms, ModelSettings, runs=20).add_argument("data", type=Path)
    about = "Segmentation beside the Open3D baseline, on labelled depth folders"
    parser = add_protocol(protocols, "segmentation", about, segmentation, runs=50, ablations=False)
    parser.add_argument(
        "data", type=Path, nargs="*", help="Depth folders, or folders of them; by default generated clutter"
    )
    parser.add_argument("--floor", action="store_true", help="Count the objects on the floor too")
    parser.add_argument("--weights", default="", help="A folder with a segmenter.safetensors")


def _add_dataset_protocols(protocols: Commands) -> None:
    parsers, groups = {}, (ModelSettings, DatasetSettings)
    for name, about, run in (
        ("teacher", "The simulated teacher: QCI, ALC, AIC, GCA and APA", teacher),
        ("incremental", "One category at a time: final and mean accuracy, time, neurons", incremental),
        ("offline", "Train and test, k-fold, or a few lessons a category", offline),
    ):
        parsers[name] = add_protocol(protocols, name, about, run, *groups, runs=10)
        about = "Never ask about a physical object that was taught"
        parsers[name].add_argument("--object-disjoint", action="store_true", help=about)
    for name, about, run, model in (
        ("grid", "The autoencoder paper's 480 settings", grid, "vae"),
        ("head-grid", "3D_DEN's fixed head: layer widths and optimizer", head_grid, "den_paper"),
    ):
        parsers[name] = add_protocol(protocols, name, about, run, *groups, ablations=False)
        parsers[name].set_defaults(model=model)
    for parser in parsers.values():
        parser.add_argument("data", type=Path, help="The dataset's folder")
    kind = parsers["offline"].add_mutually_exclusive_group()
    kind.add_argument("--folds", type=at_least(2), help="Cross-validate outside the test split, and do not test on it")
    kind.add_argument("--lessons", type=at_least(1), help="Teach this many a category and ask the rest, --runs times")
    parsers["grid"].add_argument("--folds", type=at_least(2), default=10)
    parsers["grid"].add_argument("--with-concatenation", action="store_true", help="As a third pooling: 720 settings")


def _encoded(experiment: Experiment, encoder: "Encoder | None" = None) -> "Encoded":
    from ortho_recognition.datasets.dataset import Dataset
    from ortho_recognition.datasets.features import encode_dataset

    dataset = Dataset(experiment.arguments.data, DatasetSettings.taken_from(vars(experiment.arguments)))
    data = encode_dataset(dataset, encoder or experiment.encoder)
    return replace(data, features=experiment.ablated(data.features))


def teacher(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation.teacher import evaluate_teacher

    arguments, data = experiment.arguments, _encoded(experiment)
    return evaluate_teacher(data, experiment.new_learner, arguments.runs, arguments.seed, arguments.object_disjoint)


def incremental(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation.incremental import evaluate_incremental
    from ortho_recognition.evaluation.splits import train_test

    arguments, data = experiment.arguments, _encoded(experiment)
    split = train_test(data, experiment.rng, arguments.object_disjoint)
    return evaluate_incremental(data, split, experiment.new_learner, arguments.runs, arguments.seed)


def offline(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation import splits
    from ortho_recognition.evaluation.offline import evaluate_splits

    arguments, data, rng = experiment.arguments, _encoded(experiment), experiment.rng
    outside_test, disjoint = (data.splits != "test").nonzero()[0], arguments.object_disjoint
    if (arguments.folds or arguments.lessons) and not len(outside_test):
        raise InputError(f"{arguments.data} has nothing outside its test split")
    if arguments.folds:
        chosen = splits.folds(data, outside_test, arguments.folds, rng, disjoint)
    elif arguments.lessons:
        chosen = [splits.few_shot(data, outside_test, arguments.lessons, rng, disjoint) for _ in range(arguments.runs)]
    else:
        chosen = [splits.train_test(data, rng, disjoint)]
    return evaluate_splits(data, chosen, experiment.new_learner)


def grid(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation.grids import PAPER_POOLINGS, neighbour_grid
    from ortho_recognition.recognition.models import autoencoder

    arguments, settings = experiment.arguments, replace(experiment.settings, pooling="concatenate")
    if settings.model not in AUTOENCODERS:
        raise InputError(f"the grid is for the autoencoders: {', '.join(AUTOENCODERS)}")
    poolings = PAPER_POOLINGS + ("concatenate",) * arguments.with_concatenation
    return neighbour_grid(
        lambda size: _encoded(experiment, autoencoder(settings.model, settings, size)),
        poolings,
        arguments.folds,
        experiment.rng,
    )


def head_grid(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation import grids

    if experiment.settings.model == "fusion":
        raise InputError("the fixed head is for the papers' encoders, not for fusion")
    return grids.head_grid(_encoded(experiment), experiment.rng)


def rooms(experiment: Experiment) -> "Result":
    from ortho_recognition.evaluation.rooms import evaluate_rooms

    path, draws = experiment.arguments.data, experiment.arguments.runs
    return evaluate_rooms(path, experiment.segmenter, experiment.encode, experiment.new_learner, draws, experiment.rng)


def segmentation(experiment: Experiment) -> "Result":
    import numpy as np

    from ortho_recognition.evaluation.segmentation import evaluate_segmentation, labelled_scenes
    from ortho_recognition.perception.segmenter import Segmenter
    from ortho_recognition.simulation.scenes import cluttered_image

    arguments = experiment.arguments
    segmenter = Segmenter(weights=arguments.weights, floor=arguments.floor)
    if not arguments.data:
        # A stream of its own, apart from the training scenes of any seed.
        rng = np.random.default_rng([arguments.seed, 1])
        generated = ((str(number), cluttered_image(rng), ()) for number in range(arguments.runs))
        return evaluate_segmentation(generated, segmenter)
    return evaluate_segmentation(labelled_scenes(arguments.data), segmenter)
