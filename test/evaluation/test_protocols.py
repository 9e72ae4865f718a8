import json

import numpy as np
import pytest
from helpers import ortho_json, refusal

from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.grids import neighbour_grid
from ortho_recognition.evaluation.result import Result
from ortho_recognition.evaluation.segmentation_scores import score_segmentation
from ortho_recognition.evaluation.splits import folds
from ortho_recognition.evaluation.teacher import simulate_teacher
from ortho_recognition.recognition.learners.neighbours import NearestNeighbours


def blobs(noise, categories=12, each=300):
    labels, rng = np.repeat(np.arange(categories), each), np.random.default_rng(0)
    features = (np.eye(categories)[labels] + noise * rng.normal(size=(len(labels), categories))).astype(np.float32)
    splits = np.where(np.arange(len(labels)) % 5, "train", "test")
    return Encoded(features, labels, [f"c{i:02}" for i in range(categories)], splits, np.arange(len(labels)) // 3)


def teach(data, **options):
    return simulate_teacher(
        data, learner := NearestNeighbours("euclidean", 1, 1.0), np.random.default_rng(0), **options
    ), learner


def test_a_perfect_learner_needs_the_least_questions():
    assert teach(blobs(0.01))[0].figures() == {"QCI": 12 * 13 / 2 - 1, "ALC": 12, "AIC": 3, "GCA": 1, "APA": 1}


@pytest.mark.parametrize(("noise", "ending"), [(0.3, "all categories learned"), (2.0, "breakpoint")])
def test_every_mistake_is_one_stored_view(noise, ending):
    run, _ = teach(blobs(noise))
    figures = run.figures()
    assert run.ending == ending and figures["GCA"] < 1
    assert figures["AIC"] == pytest.approx(3 + figures["QCI"] * (1 - figures["GCA"]) / figures["ALC"])


def test_object_disjoint_runs_and_folds_never_share_an_object():
    data = blobs(0.35)
    taught = [data.objects[int.from_bytes(key.digest)] for key in teach(data, object_disjoint=True)[1].keys]
    assert len(set(taught)) == len(taught)
    splits = folds(data, np.arange(3600), 4, np.random.default_rng(0), object_disjoint=True)
    assert not any(set(data.objects[a]) & set(data.objects[b]) for a, b in splits)
    assert sorted(np.concatenate([asked for _, asked in splits])) == list(range(3600))


def test_the_grid_has_480_settings_and_chooses_without_the_test_split():
    data = blobs(0.4, 3, 40)
    first = neighbour_grid(lambda _: data, ("max", "average"), 3, np.random.default_rng(0))
    data.features[data.splits == "test"] = 1
    second = neighbour_grid(lambda _: data, ("max", "average"), 3, np.random.default_rng(0))
    assert len(first.rows) == 480 and first.rows == second.rows


def test_overlap_f_by_hand():
    truth, predicted = np.zeros((2, 10, 10), int)
    truth[:, :4], truth[:, 4:6], predicted[:, :6] = 1, 2, 7
    score = score_segmentation(predicted, truth, np.ones((10, 10), bool))
    assert (score.overlap_f, score.good_objects, score.objects) == (pytest.approx(2 * 40 / 120), 1, 2)
    assert score_segmentation(truth, truth, truth >= 0).boundary_f == 1


def test_names_are_text_in_a_report(tmp_path):
    page = Result({"<b>": "<i>"}, [{"name": "<script>"}]).write(tmp_path, "a", {}).read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<i>" not in page


@pytest.mark.parametrize(
    ("arguments", "figure"),
    [
        (["teacher", "--runs", 2], "GCA"),
        (["incremental", "--runs", 1, "--model", "den"], "final_accuracy"),
        (["offline", "--folds", 4, "--without", "color", "size"], "class_accuracy"),
        (
            ["offline", "--lessons", 3, "--model", "orthographicnet", "--k", 3, "--distance", "chi_squared"],
            "instance_accuracy",
        ),
        (["grid", "--folds", 2], "instance_accuracy"),
        (["head-grid", "--model", "vae"], "instance_accuracy"),
    ],
)
def test_each_experiment_writes_its_json_and_report(arguments, figure, dataset, tmp_path):
    summary = ortho_json("evaluate", arguments[0], dataset, *arguments[1:], "--output", tmp_path)
    assert summary[figure] > 0.6 and json.loads(next(tmp_path.glob("*.json")).read_text())["summary"] == summary
    assert "data:image/png" in next(tmp_path.glob("*.html")).read_text()


def test_segmentation_and_speed_beside_the_baseline(tmp_path):
    summary = ortho_json("evaluate", "segmentation", "--runs", 3, "--output", tmp_path)
    assert summary["ours_overlap_f"] > summary["baseline_overlap_f"] > 0.1
    assert next(tmp_path.glob("*.html")).read_text().count("data:image/jpeg") == 3
    assert "no objects" in refusal("evaluate", "teacher", tmp_path)
