"""Run trials on real objects, with our model and with the peer, and score both alike."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.scene_objects import KnownView
from ortho_recognition.evaluation.meters import Stopwatch
from ortho_recognition.evaluation.plots import confusion_plot
from ortho_recognition.evaluation.result import Result
from ortho_recognition.evaluation.trials import Trial
from ortho_recognition.recognition.learners.base import Key, Learner

SURE = 0.9
UNKNOWN = "(unknown)"


class Outcome(NamedTuple):
    """One question. `same_kind` says that the guess names the right category, if perhaps another object of it."""

    truth: str
    taught: bool
    guess: str
    same_kind: bool
    score: float
    named: bool


def evaluate_trials(
    views: list[KnownView],
    trials: list[Trial],
    encode: Callable[[ObjectCloud], Array],
    new_learner: Callable[[], Learner],
    peer: Callable[[ObjectCloud], Array] | None,
) -> Result:
    """Every object weighs the same, however many views it has."""
    if not any(trial.lessons and trial.questions for trial in trials):
        raise InputError("there is nothing to ask about: no object was found in a second scene or view")
    watch, ours, theirs = Stopwatch(), [], []
    for cloud in tqdm([view.cloud for view in views if view.cloud], "encoding", disable=None):
        ours.append(watch("encode", encode, cloud))
        theirs += [watch("peer_encode", peer, cloud)] if peer else []
    outcomes = [each for trial in trials for each in _ours(views, trial, np.array(ours), new_learner())]
    summary = {"objects": len({each.truth for each in outcomes}), "views": len(views), "trials": len(trials)}
    figures = _figures(outcomes) | _sure_answers(outcomes) | watch.milliseconds(np.median)
    rows = [
        {"class": name, **_figures(own := [each for each in outcomes if each.truth == name]), **_confusions(own)}
        for name in sorted({each.truth for each in outcomes})
    ]
    if peer:
        peers = [each for trial in trials for each in _peers(views, trial, np.array(theirs))]
        threshold = _best_threshold(peers)
        peers = [each._replace(named=each.score >= threshold) for each in peers]
        figures |= {f"peer_{key}": value for key, value in _figures(peers).items()}
        figures["encode_speedup"] = figures["peer_encode_ms"] / figures["encode_ms"]
        for row in rows:
            own = [each for each in peers if each.truth == row["class"]]
            row |= {f"peer_{key}": value for key, value in (_figures(own) | _confusions(own)).items()}
    names = sorted({name for each in outcomes for name in (each.truth, each.guess)})
    truths, guesses = np.array([(names.index(each.truth), names.index(each.guess)) for each in outcomes]).T
    return Result(summary | figures, rows, {"Our best guesses": confusion_plot(truths, guesses, names)})


def _ours(views: list[KnownView], trial: Trial, features: Array, learner: Learner) -> Iterator[Outcome]:
    learner.add([Key(trial.name_of(views[row]), row.to_bytes(4)) for row in trial.lessons], features[trial.lessons])
    learner.catch_up()
    answers = learner.answer(features[trial.questions])
    return _outcomes(
        views, trial, [(each.best_guess or UNKNOWN, each.confidence, bool(each.category)) for each in answers]
    )


def _peers(views: list[KnownView], trial: Trial, features: Array) -> Iterator[Outcome]:
    likeness = features[trial.questions] @ features[trial.lessons].T
    return _outcomes(
        views, trial, [(trial.name_of(views[trial.lessons[row.argmax()]]), row.max(), True) for row in likeness]
    )


def _outcomes(views: list[KnownView], trial: Trial, guesses: list[tuple[str, float, bool]]) -> Iterator[Outcome]:
    kinds = {trial.name_of(views[row]): views[row].category for row in trial.lessons}
    for row, (guess, score, named) in zip(trial.questions, guesses, strict=True):
        truth = trial.name_of(views[row])
        yield Outcome(truth, truth in kinds, guess, kinds.get(guess) == views[row].category, float(score), named)


def _weights(outcomes: list[Outcome]) -> Array:
    counts = Counter((each.truth, each.taught) for each in outcomes)
    return np.array([1 / counts[each.truth, each.taught] for each in outcomes])


def _share(outcomes: list[Outcome], counts: Callable[[Outcome], bool]) -> float:
    return float(np.average([counts(each) for each in outcomes], weights=_weights(outcomes)))


def _is_right(outcome: Outcome) -> bool:
    """An untaught object may take the name of another of its kind, as a new mug takes that of a taught one."""
    return outcome.guess == outcome.truth if outcome.taught else outcome.same_kind


def _figures(outcomes: list[Outcome]) -> dict[str, float]:
    figures = {}
    if taught := [each for each in outcomes if each.taught]:
        figures["top_1"] = _share(taught, _is_right)
        figures["named"] = _share(taught, lambda each: each.named and _is_right(each))
        figures["misnamed"] = _share(taught, lambda each: each.named and not _is_right(each))
    if untaught := [each for each in outcomes if not each.taught]:
        figures["untaught_misnamed"] = _share(untaught, lambda each: each.named and not _is_right(each))
    return figures


def _sure_answers(outcomes: list[Outcome]) -> dict[str, float]:
    sure = np.array([each.score >= SURE for each in outcomes]) * _weights(outcomes)
    if not sure.any():
        return {"sure_share": 0.0}
    right = np.average([_is_right(each) for each in outcomes], weights=sure)
    return {"sure_share": float(sure.sum() / _weights(outcomes).sum()), "sure_and_right": float(right)}


def _confusions(outcomes: list[Outcome]) -> dict[str, Any]:
    return {"confused_with": dict(Counter(each.guess for each in outcomes if not _is_right(each)).most_common())}


def _best_threshold(outcomes: list[Outcome]) -> float:
    """The likeness that gives the most right names less wrong ones, chosen on these very answers."""
    order = np.argsort([-each.score for each in outcomes])
    gains = np.array([1 if _is_right(each) else -1 for each in outcomes]) * _weights(outcomes)
    return outcomes[order[np.cumsum(gains[order]).argmax()]].score
