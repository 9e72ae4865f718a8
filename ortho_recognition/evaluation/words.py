"""Suggest names for real objects and find them by words, with no lessons, beside the plain SigLIP recipe."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from tqdm import tqdm

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.right_names import Naming, RightNames
from ortho_recognition.datasets.scene_objects import MarkedFrame
from ortho_recognition.evaluation.meters import Stopwatch
from ortho_recognition.evaluation.result import Result
from ortho_recognition.recognition.words.namer import Look, Suggestions, has_picture


class ZeroShot(Protocol):
    """Something that names objects with no lessons, as `Namer` does."""

    def look(self, cloud: ObjectCloud) -> Look: ...

    def read(self, words: str) -> object: ...

    def ranked(self, look: Look) -> Suggestions: ...

    def fitting(self, words: str, looks: Mapping[int, Look]) -> list[tuple[int, float]]: ...


class _Named(NamedTuple):
    """`names` is None where the segmenter did not find the object."""

    data: str
    instance: str
    naming: Naming
    names: list[str] | None


class _Search(NamedTuple):
    """`score` is the best hit's, and `right` whether that is an object that the words describe."""

    data: str
    words: str
    present: bool
    segmented: bool
    score: float
    right: bool


def evaluate_words(frames: Sequence[tuple[str, MarkedFrame]], ours: ZeroShot, peer: ZeroShot | None) -> Result:
    """Each frame comes with the name of its set. The peer says no under the threshold that suits these answers best."""
    if not any(view.cloud and has_picture(view.cloud) for _, frame in frames for view in frame.views):
        raise InputError("there is nothing to ask about: no labelled object was found in a frame with colour")
    watch, sets = Stopwatch(), list(dict.fromkeys(data for data, _ in frames))
    figures: dict[str, dict[str, Any]] = defaultdict(dict)
    objects: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for prefix, namer in {"": ours, "peer_": peer}.items():
        if namer is None:
            continue
        named, searches = _answers(frames, namer, watch, f"{prefix}look")
        threshold = _best_threshold(searches) if namer is peer else -np.inf
        for data in ("", *sets):
            own = _name_figures([each for each in named if data in ("", each.data)])
            own |= _search_figures([each for each in searches if data in ("", each.data)], threshold)
            figures[data] |= {prefix + key: value for key, value in own.items()}
        for data, words in sorted({(each.data, each.naming.words) for each in named}):
            views = [each for each in named if (each.data, each.naming.words) == (data, words)]
            own = _name_figures(views) | {"firsts": dict(Counter(each.names[0] for each in views if each.names))}
            own |= _search_figures([each for each in searches if (each.data, each.words) == (data, words)], threshold)
            objects[data, words] |= {prefix + key: value for key, value in own.items()}
    summary = {"frames": len(frames), **figures.pop(""), **watch.milliseconds(np.median)}
    rows = [{"data": data, "words": "(all)", **row} for data, row in figures.items()]
    rows += [{"data": data, "words": words, **row} for (data, words), row in objects.items()]
    columns = dict.fromkeys(key for row in rows for key in row)
    return Result(summary, [columns | row for row in rows])


def _answers(
    frames: Sequence[tuple[str, MarkedFrame]], namer: ZeroShot, watch: Stopwatch, stage: str
) -> tuple[list[_Named], list[_Search]]:
    right, named, searches = RightNames(), [], list[_Search]()
    asked = sorted({right(view) for _, frame in frames for view in frame.views}, key=lambda naming: naming.words)
    for wanted in asked:
        namer.read(wanted.words)
    for data, frame in tqdm(frames, stage, disable=None):
        clouds = frame.scene.objects
        looks = {i: watch(stage, namer.look, cloud) for i, cloud in enumerate(clouds) if has_picture(cloud)}
        marked = [(right(view), clouds.index(view.cloud) if view.cloud else -1) for view in frame.views]
        for view, (naming, index) in zip(frame.views, marked, strict=True):
            names = [name for name, _ in namer.ranked(looks[index])] if index in looks else None
            named.append(_Named(data, view.instance, naming, names))
        searches += _searches(data, asked, marked, namer, looks)
    return named, searches


def _searches(
    data: str, asked: list[Naming], marked: list[tuple[Naming, int]], namer: ZeroShot, looks: dict[int, Look]
) -> Iterator[_Search]:
    """Words are absent from a frame if they share no right name with any of its objects. Unclear ones are not asked."""
    for wanted in asked:
        present = any(naming == wanted for naming, _ in marked)
        if present or not any(naming.names & wanted.names for naming, _ in marked):
            fits = {index for naming, index in marked if wanted.words in naming.names and index in looks}
            best, score = next(iter(namer.fitting(wanted.words, looks)), (-1, -np.inf))
            yield _Search(data, wanted.words, present, bool(fits), score, best in fits)


def _name_figures(named: list[_Named]) -> dict[str, Any]:
    """Every object weighs the same, however many views it has."""

    def share(views: list[_Named], count: int) -> float:
        hits = defaultdict(list)
        for each in views:
            hits[each.instance].append(not each.naming.names.isdisjoint((each.names or [])[:count]))
        return float(np.mean([np.mean(own) for own in hits.values()]))

    found = [each for each in named if each.names is not None]
    figures = {"objects": len({each.instance for each in found}), "top_3_with_unsegmented": share(named, 3)}
    return figures | ({"top_1": share(found, 1), "top_3": share(found, 3)} if found else {})


def _search_figures(searches: list[_Search], threshold: float) -> dict[str, float]:
    figures: dict[str, float] = {}
    if present := [each for each in searches if each.present]:
        found, segmented = (
            sum(each.right and each.score > threshold for each in present),
            [e.segmented for e in present],
        )
        figures |= {"present": len(present), "found": found / len(present)}
        figures |= {"found_if_segmented": found / sum(segmented)} if any(segmented) else {}
    if absent := [each.score <= threshold for each in searches if not each.present]:
        figures |= {"absent": len(absent), "said_no": sum(absent) / len(absent)}
    return figures


def _best_threshold(searches: list[_Search]) -> float:
    def merit(threshold: float) -> float:
        figures = _search_figures(searches, threshold)
        return figures.get("found", 0) + figures.get("said_no", 0)

    return max([-np.inf, *(each.score for each in searches if not each.present)], key=merit)
