"""A model from another package works wherever ours do."""

from pathlib import Path

import numpy as np
import pytest
from helpers import KINDS, lineup, ortho_json, views

from ortho_recognition import Model, OrthoError, Recognizer
from ortho_recognition.recognition.models import MODELS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def installed(monkeypatch, tmp_path):
    """The example, and a distribution that registers one of its models under a short name."""
    (info := tmp_path / "lab-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ortho_recognition.models]\nprofile = own_model:PROFILE\n")
    for folder in (EXAMPLES, tmp_path, Path(__file__).parent):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


@pytest.mark.parametrize("model", ["own_model:PROFILE", "own_model:PROFILE_MEANS", "profile"])
def test_it_learns_says_unknown_and_undoes(model, tmp_path):
    with Recognizer(tmp_path / "memory", model) as recognizer:
        for kind in KINDS:
            recognizer.teach(views(kind, 4), kind)
        assert sum(recognizer.ask(cloud).category == kind for kind in KINDS for cloud in views(kind, 4, seed=1)) >= 13
        assert [recognizer.ask(cloud).category for cloud in views("hammer", 3)] == [None] * 3
        recognizer.undo()
        assert "mug" not in dict(recognizer.ask(views("mug", 4)[0]).ranking)


def test_it_runs_in_the_node(tmp_path):
    from running import ids_in_view, labels, system

    with system(tmp_path / "memory", "--model", "own_model:PROFILE_MEANS", "--no-web") as (_, client, camera):
        camera.show(lineup())
        mug, bowl, _ = ids_in_view(client, 3)
        client.call("teach", object_id=mug, category="mug")
        client.call("teach", object_id=bowl, category="bowl")
        named = labels(client, "mug", "bowl", "").objects
        assert {obj.id: obj.category for obj in named if obj.category} == {mug: "mug", bowl: "bowl"}


def test_it_is_evaluated(dataset, tmp_path):
    summary = ortho_json("evaluate", "offline", dataset, "--lessons", 3, "--model", "profile", "--output", tmp_path)
    assert summary["instance_accuracy"] > 0.8


def test_our_encoders_take_the_default_learner(tmp_path):
    (tmp_path / "mixed.py").write_text(
        "from ortho_recognition.recognition.models import MODELS, Model\nMODEL = Model(MODELS['vae'].encoder)"
    )
    recognizer = Recognizer(model="mixed:MODEL")
    for kind in KINDS:
        recognizer.teach(views(kind, 4), kind)
    assert sum(recognizer.ask(cloud).category == kind for kind in KINDS for cloud in views(kind, 4, seed=1)) >= 11


class Faulty:
    key = "faulty"

    def encode(self, clouds):
        return np.full((len(clouds), 3), np.nan)


class Offset:
    key = "sides, far from zero"

    def encode(self, clouds):
        return [
            [*np.linalg.svd(c.points - c.points.mean(axis=0), compute_uv=False) / len(c.points) ** 0.5, 1]
            for c in clouds
        ]


def test_a_correction_spares_other_objects_whatever_the_scale_of_the_features():
    recognizer = Recognizer(model="test_own_models:OFFSET")
    for kind in ("mug", "bowl"):
        recognizer.teach(views(kind, 1), kind)
    assert recognizer.correct(views("mug", 1), "cup") == 1 and list(recognizer.categories()) == ["bowl", "cup"]


OFFSET = Model(lambda _: Offset())
FAULTY, KEYLESS = Model(lambda _: Faulty()), Model(lambda _: object())
NO_LEARNER = Model(MODELS["vae"].encoder, lambda *_: object())


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("absent:MODEL", "cannot load the model 'absent:MODEL'"),
        ("own_model:ProfileEncoder", "expected Model"),
        ("profil", "choose from: fusion.*profile"),
        ("test_own_models:FAULTY", "finite numbers"),
        ("test_own_models:KEYLESS", "needs a text `key`"),
        ("test_own_models:NO_LEARNER", "subclass of ortho_recognition.Learner"),
    ],
)
def test_a_mistake_in_it_is_named(model, cause):
    with pytest.raises(OrthoError, match=cause):
        Recognizer(model=model)
