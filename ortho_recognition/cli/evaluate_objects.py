"""The protocols of `ortho evaluate` that ask about real objects, each beside its peer."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli.experiment import Experiment, add_protocol
from ortho_recognition.cli.options import Commands, at_least
from ortho_recognition.datasets.settings import IMPORTED, DatasetSettings
from ortho_recognition.recognition.model_settings import ModelSettings

if TYPE_CHECKING:
    from ortho_recognition.datasets.scene_objects import KnownView
    from ortho_recognition.evaluation.result import Result
    from ortho_recognition.evaluation.trials import Trial

FOLDERS = "Depth folders with an instances.csv or boxes.csv, or datasets with a subfolder for each object"


def add_protocols(protocols: Commands) -> None:
    parsers = []
    for name, about, draw, lessons in (
        ("one-lesson", "Teach each object once, and ask about it in other scenes", "other_scenes", 1),
        ("look-alikes", "The same with three lessons, for objects of one kind", "other_scenes", 3),
        ("photos", "Teach each category from one photo or view, and ask about its other objects", "other_objects", 1),
        ("untaught", "Teach half of the objects once, and ask about all of them", "half_untaught", 1),
    ):
        parsers.append(parser := add_protocol(protocols, name, about, partial(_drawn, draw), ModelSettings, runs=20))
        parser.add_argument("data", nargs="+", type=Path, help=FOLDERS)
        parser.add_argument("--lessons", type=at_least(1), default=lessons, help="For each name (default: %(default)s)")
        about = "Leave out the first N objects of each category, such as those that were fitted on"
        parser.add_argument("--skip-objects", type=at_least(0), default=0, metavar="N", help=about)
    about = "Teach meshes as `memory import` does, and ask about the real objects of the same names"
    parsers.append(parser := add_protocol(protocols, "meshes", about, _meshes, ModelSettings, DatasetSettings))
    parser.add_argument("meshes", type=Path, help="A folder of meshes")
    parser.add_argument("data", nargs="+", type=Path, help=FOLDERS)
    parser.set_defaults(**IMPORTED)
    about = "With no lessons, suggest names for the objects of real frames, and find them by words"
    parsers.append(parser := add_protocol(protocols, "words", about, _words, ablations=False))
    parser.add_argument("data", nargs="+", type=Path, help="Depth folders with a table of objects, or folders of them")
    parser.add_argument("--weights", default="", help="A folder of trained files")
    for parser in parsers:
        parser.add_argument("--no-peer", dest="peer", action="store_false", help="Skip the peer, which is slow")


def _drawn(draw: str, experiment: Experiment) -> "Result":
    from ortho_recognition.datasets.scene_objects import first_objects
    from ortho_recognition.evaluation import trials

    arguments = experiment.arguments
    marked = first_objects(_real_views(experiment), arguments.skip_objects)[1]
    views = [view for view in marked if view.cloud]
    drawn = [getattr(trials, draw)(views, arguments.lessons, experiment.rng) for _ in range(arguments.runs)]
    return _run(experiment, views, drawn, len(marked) - len(views))


def _meshes(experiment: Experiment) -> "Result":
    from ortho_recognition.datasets.scene_objects import known_views
    from ortho_recognition.evaluation.trials import Trial, by_instance

    settings = DatasetSettings.taken_from(vars(experiment.arguments))
    rendered = known_views(experiment.arguments.meshes, experiment.segmenter, settings)
    names = {view.category for view in rendered}
    marked = [view for view in _real_views(experiment) if view.instance in names]
    views = [view._replace(instance=view.category) for view in rendered] + [view for view in marked if view.cloud]
    trial = Trial(list(range(len(rendered))), list(range(len(rendered), len(views))), by_instance)
    return _run(experiment, views, [trial], sum(not view.cloud for view in marked))


def _words(experiment: Experiment) -> "Result":
    from ortho_recognition.datasets.scene_objects import marked_frames
    from ortho_recognition.evaluation.words import evaluate_words
    from ortho_recognition.recognition.words.namer import Namer

    namer, peer = Namer(experiment.settings), None
    files = namer.model.files
    frames = [
        (str(path), frame)
        for path in experiment.arguments.data
        for folder in sorted(file.parent for file in path.glob("*/camera.json")) or [path]
        for frame in marked_frames(folder, experiment.segmenter)
    ]
    if experiment.arguments.peer:
        from ortho_recognition.evaluation.words_peer import PeerNamer

        peer = PeerNamer(*files, namer.household)
    return evaluate_words(frames, namer, peer)


def _real_views(experiment: Experiment) -> "list[KnownView]":
    from ortho_recognition.datasets.scene_objects import known_views

    return [view for path in experiment.arguments.data for view in known_views(path, experiment.segmenter)]


def _run(experiment: Experiment, views: "list[KnownView]", trials: "list[Trial]", unsegmented: int) -> "Result":
    from ortho_recognition.core.weight_files import DINOV2, pretrained_file
    from ortho_recognition.evaluation.real_objects import evaluate_trials

    peer = None
    if experiment.arguments.peer:
        from ortho_recognition.evaluation.peer import PeerEncoder

        peer = PeerEncoder(pretrained_file(DINOV2, experiment.settings.weights_folder)).encode
    result = evaluate_trials(views, trials, lambda cloud: experiment.encode([cloud])[0], experiment.new_learner, peer)
    result.summary["views_not_segmented"] = unsegmented
    return result
