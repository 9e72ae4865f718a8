from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import distance as scipy_distance
from scipy.stats import entropy

from ortho_recognition.recognition.learners import den_tasks
from ortho_recognition.recognition.learners.distances import DISTANCES, as_densities, pairwise
from ortho_recognition.recognition.learners.neighbours import tally
from ortho_recognition.recognition.learners.perceptron import Perceptron, Regime, train

P, Q = np.random.default_rng(0).normal(size=(2, 4, 9))
ON_VECTORS = {
    "euclidean": scipy_distance.euclidean,
    "manhattan": scipy_distance.cityblock,
    "cosine": scipy_distance.cosine,
    "canberra": scipy_distance.canberra,
    "gower": lambda p, q: np.abs(p - q).mean(),
    "dice": lambda p, q: 1 - 2 * p @ q / (p @ p + q @ q),
}
ON_DENSITIES = {
    "kl_divergence": entropy,
    "symmetric_kl": lambda p, q: ((p - q) * np.log(p / q)).sum(),
    "motyka": lambda p, q: np.maximum(p, q).sum() / (p + q).sum(),
    "divergence": lambda p, q: 2 * ((p - q) ** 2 / (p + q) ** 2).sum(),
    "intersection": lambda p, q: 1 - np.minimum(p, q).sum(),
    "bhattacharyya": lambda p, q: -np.log(np.sqrt(p * q).sum()),
    "pearson": lambda p, q: ((p - q) ** 2 / q).sum(),
    "neyman": lambda p, q: ((p - q) ** 2 / p).sum(),
    "chi_squared": lambda p, q: ((p - q) ** 2 / (p + q)).sum(),
}


@pytest.mark.parametrize("name", DISTANCES)
def test_each_distance_equals_scipys_or_its_definition(name):
    if name == "sorensen":
        assert np.allclose(pairwise(name, abs(P), abs(Q)), scipy_distance.cdist(abs(P), abs(Q), "braycurtis"))
    elif name in ON_VECTORS:
        assert np.allclose(pairwise(name, P, Q), scipy_distance.cdist(P, Q, ON_VECTORS[name]))
    else:
        assert np.allclose(
            pairwise(name, P, Q), scipy_distance.cdist(as_densities(P), as_densities(Q), ON_DENSITIES[name])
        )


@given(st.sampled_from(DISTANCES), arrays(float, (4, 6), elements=st.integers(-9, 9)))
def test_on_signed_vectors_nothing_is_nearer_than_oneself(name, vectors):
    distances = pairwise(name, vectors, vectors)
    assert np.isfinite(distances).all() and (distances.diagonal() <= distances.min(axis=1) + 1e-6).all()


def test_the_majority_wins_and_a_tie_goes_to_the_nearest():
    assert tally(np.array([[0, 1, 1, 2], [2, 1, 1, 2]]), 3).argmax(axis=1).tolist() == [1, 2]


@pytest.fixture
def task():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(3), 60)
    inputs = (3 * np.eye(8)[labels] + rng.normal(size=(180, 8))).astype(np.float32)
    return Perceptron.random([8, 12, 10, 3], rng), *den_tasks.held_out_split(inputs, labels, True, rng), rng


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize(("l1", "drift"), [(0, 0), (0.01, 0.5)])
def test_training_follows_pytorch_step_for_step(task, optimizer, l1, drift):
    import torch

    network, data, _, rng = task
    network.biases = [bias + 0.1 for bias in network.biases]
    network.weights[1:] = [rng.normal(0, 0.3, weight.shape).astype(np.float32) for weight in network.weights[1:]]
    weights, biases = ([torch.tensor(x, requires_grad=True) for x in xs] for xs in (network.weights, network.biases))
    before = [(x, x.detach().clone()) for x in weights + biases]
    reference = (
        torch.optim.Adam(weights + biases) if optimizer == "adam" else torch.optim.SGD(weights + biases, momentum=0.9)
    )
    for rate in [0.01] * 8 + [0.005] * 8:
        reference.param_groups[0]["lr"] = rate
        hidden = torch.relu(torch.relu(torch.tensor(data.inputs) @ weights[0] + biases[0]) @ weights[1] + biases[1])
        loss = torch.nn.functional.cross_entropy(hidden @ weights[2] + biases[2], torch.tensor(data.labels))
        reference.zero_grad()
        (loss + sum(l1 * x.abs().sum() + drift * (x - old).square().sum() for x, old in before)).backward()
        reference.step()
    train(network, data, None, Regime(2, 1000, 0.01, optimizer, l1, drift), rng)
    assert all(
        np.allclose(ours, theirs.detach(), atol=2e-4) for ours, theirs in zip(network.weights, weights, strict=True)
    )


def test_the_search_selects_what_reaches_the_new_output_and_only_that_trains(task):
    network, data, held_out, rng = task
    network.weights[2][4:, 2] = network.weights[1][5:, :4] = 0
    first, second = den_tasks.selected_units(network, np.array([2]))
    assert first.tolist() == [True] * 5 + [False] * 7 and second.tolist() == [True] * 4 + [False] * 6
    before = network.copy().weights
    train(network, data, held_out, Regime(5, 16, 0.01), rng, [first, second])
    moved = [np.abs(new - old) > 1e-5 for new, old in zip(network.weights, before, strict=True)]
    assert moved[0][:, :5].any() and not moved[0][:, 5:].any() and not moved[1][:, 4:].any() and not moved[2][4:].any()


def test_expansion_adds_units_that_feed_no_old_one_and_pruning_removes_them(task, monkeypatch):
    network, data, held_out, rng = task
    grown, regime = network.copy(), Regime(30, 16, 0.01)
    den_tasks.expand(grown, data, held_out, regime, rng)
    assert grown.widths[0] > 12 and grown.widths[1] > 10 and not grown.weights[1][12:, :10].any()
    assert np.allclose(grown.weights[0][:, :12], network.weights[0], atol=1e-5)
    assert (grown.logits(held_out.inputs).argmax(axis=1) == held_out.labels).mean() > 0.8
    monkeypatch.setattr(den_tasks, "GROUP_LASSO", 0.5)
    den_tasks.expand(network, data, held_out, replace(regime, epochs=2), rng)
    assert network.widths == [12, 10, 3]


@pytest.mark.parametrize(("new", "each_old"), [(10, 20), (90, 45)])
def test_rehearsal_matches_the_new_category_but_takes_at_least_its_minimum(new, each_old):
    labels = np.repeat([0, 1, 2], [100, 100, new])
    rows = den_tasks.rehearse(labels, np.array([2]), 20, np.random.default_rng(0))
    assert np.bincount(labels[rows]).tolist() == [each_old, each_old, new]
