import numpy as np
import pytest
import torch
from helpers import KINDS, views

from ortho_recognition import Recognizer
from ortho_recognition.cli.main import build_parser
from ortho_recognition.recognition.encoders.fusion import GROUPS, without
from ortho_recognition.recognition.fusion_weights import FusionWeights
from ortho_recognition.recognition.learners.match_rule import Evidence, lesson_chances, lesson_odds
from ortho_recognition.training import fitting_views
from ortho_recognition.training.match_fitting import mean_rule


def taught(**settings):
    recognizer = Recognizer(**settings)
    for kind in KINDS:
        recognizer.teach(views(kind, 3), kind)
    return recognizer


def test_a_fresh_calibration_is_served_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting_views, "SHAPES", (*KINDS, "can", "ball"))  # all of them would take minutes
    arguments = build_parser().parse_args(f"train calibration --generated 4 --episodes 300 --output {tmp_path}".split())
    arguments.run(arguments)
    assert {file.name for file in tmp_path.iterdir()} == {"fusion.safetensors", "sample_views.safetensors"}
    fresh, shipped = taught(weights=tmp_path), taught()
    asked = [(cloud, kind) for kind in KINDS for cloud in views(kind, 3, seed=1)]
    assert sum(fresh.ask(cloud).best_guess == kind for cloud, kind in asked) >= 11
    assert fresh.encoder.key != shipped.encoder.key and fresh.ask(asked[0][0]) != shipped.ask(asked[0][0])


def test_the_served_probabilities_are_those_that_were_fitted():
    recognizer, rule = taught(), FusionWeights.read(None).rule
    [features] = recognizer.encode(views("mug", 1, seed=1))
    _, names, evidence = recognizer._learner.evidence(features)
    tensors = {name: torch.tensor(values, dtype=float) for name, values in rule.items()}
    chances = lesson_chances(
        Evidence(torch.tensor(evidence.bases), *(torch.tensor(a, dtype=float) for a in evidence[1:])),
        tensors,
        torch.sum,
        torch,
    )
    expected = chances[[name == "mug" for name in names]].sum()
    assert dict(recognizer.answer(features[None])[0].ranking)["mug"] == pytest.approx(float(expected))


def test_the_mean_of_rules_gives_the_mean_of_their_log_odds():
    recognizer, shipped, rng = taught(), FusionWeights.read(None).rule, np.random.default_rng(0)
    evidence = recognizer._learner.evidence(recognizer.encode(views("mug", 1, seed=1))[0])[2]
    rules = [
        {name: rng.normal(0, 0.2, values.shape) for name, values in shipped.items()} | {"usual": shipped["usual"]}
        for _ in range(3)
    ]
    expected = np.mean([np.log(lesson_odds(evidence, rule)) for rule in rules], axis=0)
    assert np.log(lesson_odds(evidence, mean_rule(rules))) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("group", ["shape", "size", "color"])
def test_an_ablation_changes_nothing_but_its_own_part(group):
    learner = taught()._learner
    [features] = taught().encode(views("mug", 1, seed=1))
    whole, ablated = (learner.evidence(query)[2] for query in (features, without(features, [group])))
    assert np.array_equal(whole.bases, ablated.bases)
    assert (whole.compared != ablated.compared).any(axis=0).sum() == len(GROUPS[group])
