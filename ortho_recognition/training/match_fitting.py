"""Fit the match rule: maximum likelihood of the right name, or of none for what was never taught."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import block_diag
from tqdm import trange

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.fusion import PARTS
from ortho_recognition.recognition.learners.base import Key
from ortho_recognition.recognition.learners.fusion_learner import FusionLearner
from ortho_recognition.recognition.learners.match_rule import BASES, Evidence, lesson_chances
from ortho_recognition.training.episodes import Episode

BATCH = 384
HIDDEN = (40, 20)
FITS = 3  # their mean carries over to unseen objects better than one of them does
POSITIVE = ("usual", "from_nearness", "from_first", "from_second", "straight")
# Held during the fit, which left free gives less, and ranks a point worse on ModelNet40's training split.
CAD_RIDGE_GAIN = 18.0
# Another camera scales a part's distances by about this share. Without it, the rule learns sharp steps.
JITTER = {"shape": 0.12, "box": 0.25, "sides": 0.25, "spans": 0.25, "form": 0.15, "color": 0.2, "picture": 0.08}
STRAY_ANSWERS = 1e-3  # a share that no rule could get right, so that they do not blunt it for all the rest


class Case(NamedTuple):
    """One question. `right` is true for the lessons that have its name."""

    evidence: Evidence
    right: Array


def cases_of(episodes: Iterable[Episode]) -> list[Case]:
    cases = []
    for episode in episodes:
        learner = FusionLearner({}, np.zeros(0))
        learner.add([Key(name, row.to_bytes(4)) for row, name in enumerate(episode.names)], episode.lessons)
        for question, answer in zip(episode.questions, episode.answers, strict=True):
            _, names, evidence = learner.evidence(question)
            right = np.array([name == answer for name in names])
            # A taught name with no lesson nearby is beyond any rule.
            if names and (right.any() or answer is None):
                cases.append(Case(Evidence(evidence.bases, *(a.astype(np.float32) for a in evidence[1:])), right))
    return cases


def fit_rule(cases: list[Case], steps: int, seed: int) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    return mean_rule([_fit_once(cases, steps, rng) for _ in range(FITS)])


def mean_rule(rules: list[dict[str, Array]]) -> dict[str, Array]:
    """One wider network, whose log odds are the mean of theirs. They must have the same `usual`."""
    each = {name: [rule[name] for rule in rules] for name in rules[0]}
    into_hidden = ("from_nearness", "from_variation", "from_compared", "from_clues", "from_basis", "second_bias")
    return (
        {name: np.mean(values, axis=0) for name, values in each.items()}
        | {name: np.hstack(each[name]) for name in into_hidden}
        | {"from_first": block_diag(*each["from_first"]), "from_second": np.hstack(each["from_second"]) / len(rules)}
    )


def _fit_once(cases: list[Case], steps: int, rng: np.random.Generator) -> dict[str, Array]:
    columns = zip(*(case.evidence for case in cases), strict=True)
    everything = Evidence(*(torch.from_numpy(np.concatenate(column)) for column in columns))
    right = torch.from_numpy(np.concatenate([case.right for case in cases]))
    sizes = np.array([len(case.right) for case in cases])
    starts, is_untaught = np.cumsum(sizes) - sizes, torch.tensor([not case.right.any() for case in cases])
    raw = _starting_point(everything, right, rng)
    optimizer = torch.optim.Adam(raw.values())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, total_steps=steps, pct_start=0.1)
    for _ in trange(steps, desc="match rule", disable=None):
        batch = rng.integers(len(cases), size=BATCH)
        owners = np.repeat(np.arange(BATCH), sizes[batch])
        rows = np.arange(len(owners)) + (starts[batch] - np.cumsum(sizes[batch]) + sizes[batch])[owners]
        evidence, questions = Evidence(*(column[rows] for column in everything)), torch.from_numpy(owners)
        scales = torch.from_numpy(np.exp(rng.normal(0, [JITTER[part] for part in PARTS], (BATCH, len(PARTS))))).float()
        evidence = evidence._replace(
            distances=evidence.distances * scales[questions], spreads=evidence.spreads * scales[questions]
        )
        loss = _loss(evidence, _constrained(raw), questions, right[rows], is_untaught[batch])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(raw.values(), 1.0)
        optimizer.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in _constrained(raw).items()}


def _loss(
    evidence: Evidence,
    rule: dict[str, torch.Tensor],
    questions: torch.Tensor,
    right: torch.Tensor,
    untaught: torch.Tensor,
) -> torch.Tensor:
    """`questions` says whose each row of the evidence is."""

    def by_question(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(BATCH).index_add(0, questions, values)

    chances = lesson_chances(evidence, rule, lambda values: by_question(values)[questions], torch)
    of_the_truth = torch.where(untaught, 1 - by_question(chances), by_question(chances * right))
    return -torch.log(of_the_truth + STRAY_ANSWERS).mean()


def _starting_point(evidence: Evidence, right: torch.Tensor, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    """A part's usual distance is that from a question to a lesson of its name."""
    usual = [
        float(torch.median(torch.cat([distances[right & (compared > 0)], torch.ones(1)]))) + 1e-4
        for distances, compared in zip(evidence.distances.T, evidence.compared.T, strict=True)
    ]
    first, second = HIDDEN
    parts, clues = len(PARTS), evidence.clues.shape[1]
    values = {
        "usual": np.log(usual),
        "from_nearness": rng.normal(-2.2, 1, (parts, first)),
        "from_variation": rng.normal(0, 0.1, (parts, first)),
        "from_compared": rng.normal(0, 0.1, (parts, first)),
        "from_clues": rng.normal(0, 0.3, (clues, first)),
        "from_basis": np.tile(rng.normal(0, 0.7, first), (len(BASES), 1)),
        "from_first": rng.normal(-3.5, 1, (first, second)),
        "second_bias": np.tile(rng.normal(0, 0.7, second), (len(BASES), 1)),
        "from_second": np.full(second, -1.5),
        "straight": np.full(parts, -2.0),
        "straight_clues": np.tile([3.0, 2.0, 0.0, -1.0, 0.0, 0.0], (len(BASES), 1)),
        "rivalry": np.zeros((len(BASES), clues)),
        "prior": np.zeros(len(BASES)),
    }
    return {
        name: torch.tensor(each, dtype=torch.float32, requires_grad=name != "usual") for name, each in values.items()
    }


def _constrained(raw: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Positive weights mean that a greater distance can never make a match likelier."""
    rule = {name: values.exp() if name in POSITIVE else values for name, values in raw.items()}
    held = torch.zeros_like(rule["rivalry"], dtype=torch.bool)
    held[BASES.index("shape without size"), 0] = True
    return rule | {"rivalry": torch.where(held, CAD_RIDGE_GAIN, rule["rivalry"])}
