"""Fit every model's confidence and unknown rule, on generated objects only."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from ortho_recognition.core.arrays import Array
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.recognition.encoders.view_encoders import POOLINGS
from ortho_recognition.recognition.learners.evidence import Calibration, Evidence
from ortho_recognition.recognition.learners.familiarity import relative_distances
from ortho_recognition.recognition.learners.local_ridge import LocalRidge
from ortho_recognition.recognition.model_settings import MODEL_NAMES, ModelSettings
from ortho_recognition.recognition.models import build_encoder
from ortho_recognition.simulation.samples import generated_samples

EPISODES = 1200
QUESTIONS = 16
TWIN_QUESTIONS = 4
UNTAUGHT_SHARE = 0.5  # with less, generated objects get wrong names far more often than they go without one
COVERED = 0.9  # of a taught category's other objects, by the papers' models' reach


def calibrate(instances: int, seed: int, output: Path) -> None:
    rng = np.random.default_rng(seed)
    categories, clouds = zip(*generated_samples(instances, 4, rng), strict=True)
    names, labels = np.unique(categories, return_inverse=True)
    objects = np.unique([cloud.uuid or "" for cloud in clouds], return_inverse=True)[1]

    def encoded(settings: ModelSettings) -> Encoded:
        return Encoded(
            build_encoder(settings).encode(clouds), labels, names.tolist(), np.full(len(labels), ""), objects
        )

    fitted: dict[str, dict[str, float]] = {"fusion": dataclasses.asdict(fit_fusion(encoded(ModelSettings()), rng))}
    for model in MODEL_NAMES[1:]:
        data = encoded(ModelSettings(model))
        per_view = data.features.reshape(len(labels), 3, -1) if not model.startswith("den_") else None
        fitted[model] = {
            name: _reach(data if per_view is None else dataclasses.replace(data, features=pool(per_view)), rng)
            for name, pool in POOLINGS.items()
        }
    rounded = {
        model: {name: float(f"{value:.3g}") for name, value in values.items()} for model, values in fitted.items()
    }
    output.write_text(json.dumps(rounded, indent=2) + "\n")


def episodes(data: Encoded, count: int, rng: Generator) -> Iterator[tuple[Array, Array]]:
    """Rows to teach and rows to ask about: 1 to 12 categories, from 1 to 3 objects each, and other objects."""
    for _ in range(count):
        taught = rng.choice(len(data.names), rng.integers(1, 13), replace=False)
        shown = [
            rng.choice(np.unique(data.objects[data.labels == label]), rng.integers(1, 4), replace=False)
            for label in taught
        ]
        views = rng.integers(1, 3)
        lessons = np.concatenate(
            [rng.permutation(np.flatnonzero(data.objects == one))[:views] for one in np.concatenate(shown)]
        )
        is_taught, unseen = np.isin(data.labels, taught), ~np.isin(np.arange(len(data.labels)), lessons)
        chance = unseen * np.where(
            is_taught, (1 - UNTAUGHT_SHARE) / is_taught.sum(), UNTAUGHT_SHARE / (~is_taught).sum()
        )
        yield lessons, rng.choice(len(chance), QUESTIONS, replace=False, p=chance / chance.sum())


def fit_fusion(data: Encoded, rng: Generator) -> Calibration:
    """Maximum likelihood of the right category, or of none for an object that was never taught."""
    start = Calibration(6.0, 1.0, 2.0, 1.3, 3.0, 8.0, 1.5, 3.0)
    cases: list[tuple[Evidence, int]] = []
    for lessons, questions in episodes(data, EPISODES, rng):
        named, questions = _with_twins_named_apart(data, lessons, questions, rng)
        named.teach(learner := LocalRidge(start), lessons)
        for row in questions:
            evidence, truth = learner.evidence(data.features[row]), named.names[named.labels[row]]
            cases.append((evidence, evidence.names.index(truth) if truth in evidence.names else -1))

    def loss(logarithms: Array) -> float:
        trial = Calibration(*np.exp(logarithms))
        chances = ((case.probabilities(trial), truth) for case, truth in cases)
        return -float(
            np.mean([np.log((each[truth] if truth >= 0 else 1 - each.sum()) + 1e-4) for each, truth in chances])
        )

    return Calibration(*np.exp(minimize(loss, np.log(dataclasses.astuple(start)), tol=1e-3).x).tolist())


def _with_twins_named_apart(data: Encoded, lessons: Array, questions: Array, rng: Generator) -> tuple[Encoded, Array]:
    """People also name single products, such as two brands of can. So give one category's objects a name each."""
    in_category = data.labels == data.labels[rng.choice(lessons)]
    shown = in_category & np.isin(data.objects, data.objects[lessons])
    labels = np.where(shown, len(data.names) + data.objects, data.labels)
    names = data.names + [f"object {number}" for number in range(data.objects.max() + 1)]
    again = rng.permutation(np.setdiff1d(np.flatnonzero(shown), lessons))[:TWIN_QUESTIONS]
    return dataclasses.replace(data, labels=labels, names=names), np.concatenate(
        [questions[~in_category[questions]], again]
    )


def _reach(data: Encoded, rng: Generator) -> float:
    gaps = [
        next(relative_distances(data.features[[row]], data.features[own]))[0].min()
        for lessons, questions in episodes(data, EPISODES, rng)
        for row in questions
        if len(own := lessons[data.labels[lessons] == data.labels[row]])
    ]
    return float(np.quantile(gaps, COVERED))
