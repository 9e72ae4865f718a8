"""`ortho evaluate`: the papers' experiments and ours. Each writes JSON and an HTML report."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show_figures
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.recognition.model_settings import AUTOENCODERS, ModelSettings
from ortho_recognition.runtime.allocator import keep_freed_memory

FUSION_PARTS = ("shape", "size", "color")


def add_commands(commands: Commands) -> None:
    about = "Run an experiment, and write its JSON and HTML report"
    protocols = commands.add_parser("evaluate", help=about, description=about).add_subparsers(
        required=True, metavar="PROTOCOL"
    )
    both = (ModelSettings, DatasetSettings)
    for name, about, run, groups, runs in (
        ("teacher", "The simulated teacher: QCI, ALC, AIC, GCA and APA", teacher, both, 10),
        ("incremental", "One category at a time: final and mean accuracy, time, neurons", incremental, both, 10),
        ("offline", "Train and test, k-fold, or a few lessons a category", offline, both, 10),
        ("grid", "The autoencoder paper's 480 settings", grid, both, 0),
        ("head-grid", "3D_DEN's fixed head: layer widths and optimizer", head_grid, both, 0),
        ("rooms", "Find and name the objects of a depth folder with an objects.csv", rooms, (ModelSettings,), 20),
        ("segmentation", "Segmentation beside the Open3D baseline, on a labelled depth folder", segmentation, (), 50),
    ):
        parser = command(protocols, name, about, partial(_report, name, run), *groups)
        generated = name == "segmentation"
        parser.add_argument(
            "data",
            type=Path,
            nargs="?" if generated else None,
            help="The dataset's folder" + "; by default generated clutter" * generated,
        )
        parser.add_argument(
            "--output", type=Path, default=Path("results"), help="Folder for the report (default: %(default)s)"
        )
        parser.add_argument("--seed", type=at_least(0), default=0)
        if runs:
            parser.add_argument(
                "--runs",
                type=at_least(1),
                default=runs,
                help="Runs, orders, draws or generated scenes (default: %(default)s)",
            )
        if name in ("teacher", "incremental", "offline"):
            parser.add_argument(
                "--object-disjoint", action="store_true", help="Never ask about a physical object that was taught"
            )
        if name in ("teacher", "incremental", "offline", "rooms"):
            parser.add_argument(
                "--without", nargs="+", choices=FUSION_PARTS, default=[], help="Parts of fusion to leave out"
            )
        if name == "offline":
            kind = parser.add_mutually_exclusive_group()
            kind.add_argument(
                "--folds", type=at_least(2), help="Cross-validate outside the test split, instead of testing on it"
            )
            kind.add_argument(
                "--lessons", type=at_least(1), help="Teach this many a category and ask about the rest, --runs times"
            )
        if name == "grid":
            parser.add_argument("--folds", type=at_least(2), default=10)
            parser.add_argument(
                "--with-concatenation", action="store_true", help="Try it as a third pooling: 720 settings"
            )
        if name.endswith("grid"):
            parser.set_defaults(model="vae" if name == "grid" else "den_paper")


def _report(protocol: str, run: Callable[[Arguments], Any], arguments: Arguments) -> None:
    keep_freed_memory()
    result = run(arguments)
    settings = {key: value for key, value in vars(arguments).items() if key not in ("run", "given", "json", "output")}
    data = (
        "modelnet10"
        if settings.get("categories") == "modelnet10"
        else arguments.data.resolve().name
        if arguments.data
        else "generated"
    )
    parts = (protocol, data, settings.get("model"), *(f"without-{part}" for part in settings.get("without", ())))
    report = result.write(arguments.output, "-".join(filter(None, parts)), settings)
    show_figures(arguments, result.summary)
    print(f"report: {report}", file=sys.stderr)


def _model(arguments: Arguments) -> ModelSettings:
    return ModelSettings.taken_from(vars(arguments))


def _rng(arguments: Arguments) -> Any:
    import numpy as np

    return np.random.default_rng(arguments.seed)


def _new_learner(arguments: Arguments) -> Any:
    from ortho_recognition.recognition.models import build_learner

    return partial(build_learner, _model(arguments))


def _ablated(arguments: Arguments, features: Any) -> Any:
    from ortho_recognition.recognition.encoders.fusion import without

    parts = getattr(arguments, "without", ())
    if parts and arguments.model != "fusion":
        raise InputError("--without only applies to fusion")
    return without(features, parts) if parts else features


def _encoded(arguments: Arguments, encoder: Any = None) -> Any:
    from ortho_recognition.datasets.dataset import Dataset
    from ortho_recognition.datasets.features import encode_dataset
    from ortho_recognition.recognition.models import build_encoder

    dataset = Dataset(arguments.data, DatasetSettings.taken_from(vars(arguments)))
    data = encode_dataset(dataset, encoder or build_encoder(_model(arguments)))
    return replace(data, features=_ablated(arguments, data.features))


def teacher(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation.teacher import evaluate_teacher

    return evaluate_teacher(
        _encoded(arguments), _new_learner(arguments), arguments.runs, arguments.seed, arguments.object_disjoint
    )


def incremental(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation.incremental import evaluate_incremental
    from ortho_recognition.evaluation.splits import train_test

    split = train_test(data := _encoded(arguments), _rng(arguments), arguments.object_disjoint)
    return evaluate_incremental(data, split, _new_learner(arguments), arguments.runs, arguments.seed)


def offline(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation import splits
    from ortho_recognition.evaluation.offline import evaluate_splits

    data, rng, disjoint = _encoded(arguments), _rng(arguments), arguments.object_disjoint
    outside_test = (data.splits != "test").nonzero()[0]
    if (arguments.folds or arguments.lessons) and not len(outside_test):
        raise InputError(f"{arguments.data} has nothing outside its test split")
    if arguments.folds:
        chosen = splits.folds(data, outside_test, arguments.folds, rng, disjoint)
    elif arguments.lessons:
        chosen = [splits.few_shot(data, outside_test, arguments.lessons, rng, disjoint) for _ in range(arguments.runs)]
    else:
        chosen = [splits.train_test(data, rng, disjoint)]
    return evaluate_splits(data, chosen, _new_learner(arguments))


def grid(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation.grids import PAPER_POOLINGS, neighbour_grid
    from ortho_recognition.recognition.models import autoencoder

    if arguments.model not in AUTOENCODERS:
        raise InputError(f"the grid is for the autoencoders: {', '.join(AUTOENCODERS)}")
    settings, poolings = (
        replace(_model(arguments), pooling="concatenate"),
        PAPER_POOLINGS + ("concatenate",) * arguments.with_concatenation,
    )
    return neighbour_grid(
        lambda size: _encoded(arguments, autoencoder(settings, size)), poolings, arguments.folds, _rng(arguments)
    )


def head_grid(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation import grids

    if arguments.model == "fusion":
        raise InputError("the fixed head is for the papers' encoders, not for fusion")
    return grids.head_grid(_encoded(arguments), _rng(arguments))


def rooms(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation.rooms import evaluate_rooms
    from ortho_recognition.recognition.models import build_encoder

    def encode(clouds: list[Any]) -> Any:
        return _ablated(arguments, build_encoder(_model(arguments)).encode(clouds))

    return evaluate_rooms(arguments.data, encode, _new_learner(arguments), arguments.runs, _rng(arguments))


def segmentation(arguments: Arguments) -> Any:
    from ortho_recognition.evaluation.segmentation import evaluate_segmentation
    from ortho_recognition.io.recordings.depth_folder import DepthFolder
    from ortho_recognition.simulation.scenes import cluttered_image

    if arguments.data is None:
        import numpy as np

        # A stream of its own, apart from the training scenes of any seed.
        rng = np.random.default_rng([arguments.seed, 1])
        return evaluate_segmentation((str(number), cluttered_image(rng)) for number in range(arguments.runs))
    folder = DepthFolder(arguments.data)
    return evaluate_segmentation((name, folder.rgbd(name)) for name in folder.names)
