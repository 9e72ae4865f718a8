"""One task of 3D_DEN: rehearsal, selective retraining, then expansion and pruning if that was not enough."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.learners.perceptron import Examples, Perceptron, Regime, train

SELECTION_EPOCHS = 5
ACCURACY_THRESHOLD = 0.85
NEW_UNITS = 5
GROUP_LASSO = 1e-3
USELESS_UNIT = 0.01  # product of the lengths of a unit's incoming and outgoing weights
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class DenRecipe:
    """
    Attributes:
        rehearsal: The least number of lessons that each old category brings to a task.
        balanced: Weigh every category alike, however many lessons it brings.
        raw_inputs: Leave features at their own length. What an L1 weight costs in accuracy depends on that length.
    """

    hidden: tuple[int, int]
    regime: Regime
    rehearsal: int
    balanced: bool
    raw_inputs: bool = False


PAPER = DenRecipe((1024, 256), Regime(50, 5, 1e-3, l1=1e-3, drift=0.09), rehearsal=20, balanced=False, raw_inputs=True)
TUNED = DenRecipe((256, 256), Regime(8, 128, 5e-4, l1=1e-6, drift=1e-3), rehearsal=200, balanced=True)


def rehearse(labels: Array, changed: Array, least: int, rng: Generator) -> Array:
    """Rows for a task: all of the changed categories', and an equal sample of each other category's."""
    is_new = np.isin(labels, changed)
    old = np.unique(labels[~is_new])
    each = max(least, int(is_new.sum()) // max(len(old), 1))
    return np.concatenate([np.flatnonzero(is_new), *(rng.permutation(np.flatnonzero(labels == c))[:each] for c in old)])


def held_out_split(inputs: Array, labels: Array, balanced: bool, rng: Generator) -> tuple[Examples, Examples]:
    """Hold out a tenth of each category. One too small to spare a lesson is judged on those that it trains on."""
    training, held_out = [], []
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        spared = len(rows) // HELD_OUT_EVERY
        training.append(rows[spared:])
        held_out.append(rows[:spared] if spared else rows)

    def examples(groups: list[Array]) -> Examples:
        importance = np.concatenate([np.full(len(rows), 1 / len(rows) if balanced else 1.0) for rows in groups])
        return Examples(inputs[np.concatenate(groups)], labels[np.concatenate(groups)], importance / importance.mean())

    return examples(training), examples(held_out)


def first_task(data: Examples, held_out: Examples, outputs: int, recipe: DenRecipe, rng: Generator) -> Perceptron:
    network = Perceptron.random([data.inputs.shape[1], *recipe.hidden, outputs], rng)
    train(network, data, held_out, replace(recipe.regime, drift=0.0), rng)
    return network


def later_task(
    network: Perceptron, data: Examples, held_out: Examples, changed: Array, recipe: DenRecipe, rng: Generator
) -> None:
    nothing = [np.zeros(width, bool) for width in network.widths[:2]]
    train(network, data, held_out, replace(recipe.regime, epochs=SELECTION_EPOCHS, drift=0.0), rng, nothing)
    train(network, data, held_out, recipe.regime, rng, selected_units(network, changed))
    if (
        np.average(network.logits(held_out.inputs).argmax(axis=1) == held_out.labels, weights=held_out.importance)
        < ACCURACY_THRESHOLD
    ):
        expand(network, data, held_out, recipe.regime, rng)


def selected_units(network: Perceptron, outputs: Array) -> list[Array]:
    """Breadth-first from the given outputs: a mask, for each hidden layer, of the units that reach them."""
    second = np.count_nonzero(network.weights[2][:, outputs], axis=1) > 0
    return [np.count_nonzero(network.weights[1][:, second], axis=1) > 0, second]


def expand(network: Perceptron, data: Examples, held_out: Examples, regime: Regime, rng: Generator) -> None:
    """Add units to both hidden layers, train them alone under group sparsity, and remove those left useless."""
    old_widths = network.widths
    for layer in (0, 1):
        network.add_units(layer, NEW_UNITS, rng)
    new = [np.arange(width) >= old for width, old in zip(network.widths[:2], old_widths, strict=False)]
    train(network, data, held_out, replace(regime, drift=0.0, group_lasso=GROUP_LASSO), rng, new)
    for layer in (1, 0):
        use = np.linalg.norm(network.weights[layer], axis=0) * np.linalg.norm(network.weights[layer + 1], axis=1)
        network.keep_units(layer, ~new[layer] | (use > USELESS_UNIT))
