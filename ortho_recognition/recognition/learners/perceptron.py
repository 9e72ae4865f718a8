"""3D_DEN's head: two hidden ReLU layers and a softmax, any part of which can be trained alone.

NumPy rather than PyTorch, so that the node can train it and still start quickly.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array, softmax
from ortho_recognition.runtime.compiled import vectorised

ZERO_WEIGHT = 1e-5
MIN_STEPS_PER_EPOCH = 8
PATIENCE = 2  # epochs without progress on the held-out lessons


@dataclass
class Perceptron:
    """weights[i] is (inputs, units) float32, for the two hidden layers and then the outputs."""

    weights: list[Array]
    biases: list[Array]

    @classmethod
    def random(cls, widths: list[int], rng: Generator) -> "Perceptron":
        network = cls(
            [np.zeros((widths[0], 0), np.float32), *(np.zeros((0, 0), np.float32),) * 2], [np.zeros(0, np.float32)] * 3
        )
        for layer in range(3):
            network.add_units(layer, widths[layer + 1], rng)
        return network

    def copy(self) -> "Perceptron":
        return Perceptron([weight.copy() for weight in self.weights], [bias.copy() for bias in self.biases])

    @property
    def widths(self) -> list[int]:
        return [len(bias) for bias in self.biases]

    def logits(self, inputs: Array) -> Array:
        for weight, bias in zip(self.weights[:2], self.biases[:2], strict=True):
            inputs = np.maximum(inputs @ weight + bias, 0)
        return inputs @ self.weights[2] + self.biases[2]

    def add_units(self, layer: int, count: int, rng: Generator) -> None:
        """They read every unit below, and at first feed nothing."""
        inputs = len(self.weights[layer])
        fresh = rng.standard_normal((inputs, count), np.float32) / np.float32(
            np.sqrt(inputs * (1 if layer < 2 else 100))
        )
        self.weights[layer] = np.hstack([self.weights[layer], fresh])
        self.biases[layer] = np.pad(self.biases[layer], (0, count))
        if layer < 2:
            self.weights[layer + 1] = np.pad(self.weights[layer + 1], ((0, count), (0, 0)))

    def keep_units(self, layer: int, kept: Array) -> None:
        self.weights[layer], self.biases[layer] = (
            np.ascontiguousarray(self.weights[layer][:, kept]),
            self.biases[layer][kept],
        )
        if layer < 2:
            self.weights[layer + 1] = self.weights[layer + 1][kept]


@dataclass(frozen=True)
class Examples:
    """`importance` weighs each example's loss, and averages 1."""

    inputs: Array
    labels: Array
    importance: Array


@dataclass(frozen=True)
class Regime:
    """
    Attributes:
        l1: Weight of the sum of absolute weights.
        drift: Weight of the summed squared change from the weights before.
        group_lasso: Shrinks each trained hidden unit's incoming weights, as a whole, after every step.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: str = "adam"
    l1: float = 0.0
    drift: float = 0.0
    group_lasso: float = 0.0


@dataclass
class _Parameter:
    """The part of a layer that trains: its weights, then its biases as one more row."""

    values: Array
    mask: Array | None = None
    before: Array = field(init=False)
    moments: Array = field(init=False)

    def __post_init__(self) -> None:
        self.before, self.moments = self.values.copy(), np.zeros((2, *self.values.shape), np.float32)


def train(
    network: Perceptron,
    data: Examples,
    held_out: Examples | None,
    regime: Regime,
    rng: Generator,
    units: list[Array] | None = None,
) -> None:
    """Minimise cross-entropy in place, keeping the epoch that did best on `held_out`.

    With nothing held out, every epoch runs, at a rate that falls towards zero so that the last is the best.

    `units` gives a mask over each hidden layer. The weights into those units train, and so do those from the second
    layer's to the outputs. With none in either, the output layer alone trains. By default everything does.
    """
    first, second = units or [np.ones(width, bool) for width in network.widths[:2]]
    feeding_outputs = second if first.any() or second.any() else ~second
    layers = [np.vstack([weight, bias]) for weight, bias in zip(network.weights, network.biases, strict=True)]
    parameters = [
        _Parameter(np.ascontiguousarray(layers[0][:, first])),
        _Parameter(layers[1], None if second.all() else second[None]),
        _Parameter(layers[2], None if feeding_outputs.all() else np.append(feeding_outputs, True)[:, None]),
    ]
    # The first layer is by far the largest, so its frozen units are computed once.
    inputs, held_inputs = _with_ones(data.inputs), _with_ones(held_out.inputs if held_out else data.inputs[:0])
    frozen, held_frozen = (np.maximum(x @ layers[0][:, ~first], 0) for x in (inputs, held_inputs))

    def forward(x: Array, fixed: Array) -> list[Array]:
        hidden = np.ones((len(x), len(first) + 1), np.float32)
        hidden[:, :-1][:, ~first], hidden[:, :-1][:, first] = fixed, np.maximum(x @ parameters[0].values, 0)
        top = _with_ones(np.maximum(hidden @ parameters[1].values, 0))
        return [x, hidden, top, softmax(top @ parameters[2].values)]

    trained_layers = [2] + [1] * bool(second.any() or first.any()) + [0] * bool(first.any())
    best, best_loss, stale, step = [parameter.before for parameter in parameters], np.inf, 0, 0
    for epoch in range(regime.epochs):
        now = regime if held_out else replace(regime, learning_rate=regime.learning_rate * (1 - epoch / regime.epochs))
        for rows in _batches(len(inputs), regime.batch_size, rng):
            *activations, error = forward(inputs[rows], frozen[rows])
            error[np.arange(len(rows)), data.labels[rows]] -= 1
            error *= (data.importance[rows] / len(rows)).astype(np.float32)[:, None]
            step += 1
            for layer in trained_layers:
                gradient = activations[layer].T @ (error if layer else error[:, first])
                if layer:
                    error = error @ parameters[layer].values[:-1].T * (activations[layer][:, :-1] > 0)
                _update(parameters[layer], gradient, now, step, hidden=layer < 2)
        if held_out is None:
            best = [parameter.values for parameter in parameters]
            continue
        chances = forward(held_inputs, held_frozen)[-1][np.arange(len(held_inputs)), held_out.labels]
        loss = -(held_out.importance * np.log(chances + 1e-9)).mean()
        stale = 0 if loss < best_loss - 0.005 else stale + 1
        if loss < best_loss:
            best, best_loss = [parameter.values.copy() for parameter in parameters], loss
        if stale == PATIENCE:
            break
    layers[0][:, first], layers[1], layers[2] = best
    network.weights = [np.where(np.abs(layer[:-1]) < ZERO_WEIGHT, np.float32(0), layer[:-1]) for layer in layers]
    network.biases = [layer[-1].copy() for layer in layers]


def _with_ones(values: Array) -> Array:
    return np.hstack([values, np.ones((len(values), 1), np.float32)])


def _batches(count: int, size: int, rng: Generator) -> list[Array]:
    """One pass; several for a handful of lessons, which would otherwise get too few steps to learn anything."""
    per_pass = -(-count // size)
    passes = -(-MIN_STEPS_PER_EPOCH // per_pass)
    return [rows for _ in range(passes) for rows in np.array_split(rng.permutation(count), per_pass)]


def _update(parameter: _Parameter, gradient: Array, regime: Regime, step: int, hidden: bool) -> None:
    adam = regime.optimizer == "adam"
    rate = regime.learning_rate * (np.sqrt(1 - 0.999**step) / (1 - 0.9**step) if adam else 10)
    rates = np.array([rate, regime.l1, 2 * regime.drift], np.float32)
    mean, square = parameter.moments.reshape(2, -1)
    _step(
        parameter.values.ravel(),
        parameter.before.ravel(),
        gradient.ravel(),
        mean,
        square,
        rates,
        adam,
    )
    if hidden and regime.group_lasso:
        lengths = np.linalg.norm(parameter.values, axis=0)
        parameter.values *= np.maximum(1 - regime.group_lasso / (lengths + 1e-12), 0)
    if parameter.mask is not None:
        np.copyto(parameter.values, parameter.before, where=~parameter.mask)


@vectorised
def _step(values: Array, before: Array, gradient: Array, mean: Array, square: Array, rates: Array, adam: bool) -> None:
    """Adam, or SGD with momentum 0.9, with both penalties, in one pass over memory."""
    rate, l1, drift = rates[0], rates[1], rates[2]
    tiny = np.float32(1e-16)  # also keeps the moments out of the slow denormal range
    for i in range(len(values)):
        pull = l1 * (np.float32(values[i] > 0) - np.float32(values[i] < 0))
        slope = gradient[i] + pull + drift * (values[i] - before[i]) + tiny
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += np.float32(0.001) * (slope * slope + tiny - square[i])
        values[i] -= rate * mean[i] / (np.sqrt(square[i]) if adam else np.float32(1))
