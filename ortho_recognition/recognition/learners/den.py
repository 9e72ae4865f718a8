"""3D_DEN as a learner: each change to the lessons is a task for its network."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array, softmax, unit
from ortho_recognition.recognition.learners.base import Learner, State
from ortho_recognition.recognition.learners.den_tasks import DenRecipe, first_task, held_out_split, later_task, rehearse
from ortho_recognition.recognition.learners.familiarity import familiarities
from ortho_recognition.recognition.learners.perceptron import Perceptron

INPUT_LENGTH = 20.0


class Den(Learner):
    """`ask` uses the last finished network, less any category that has been forgotten since."""

    def __init__(self, recipe: DenRecipe, reach: float, seed: int = 0) -> None:
        super().__init__()
        self._recipe, self._reach, self._seed = recipe, reach, seed
        self.network: Perceptron | None = None
        self._learned: dict[str, int] = {}  # each output's category, with a checksum of the lessons that it has seen
        self._checked_edits = -1

    def answer(self, features: Array) -> list[Answer]:
        outputs = {name: output for output, name in enumerate(self._learned) if name in self.counts}
        if not outputs:
            return [Answer() for _ in features]
        logits = np.zeros((len(features), 1)) if self.network is None else self.network.logits(self._inputs(features))
        chances, names = softmax(logits[:, list(outputs.values())]), list(outputs)
        best = chances.argmax(axis=1)
        for output in np.unique(best):
            lessons = self.table()[[key.category == names[output] for key in self.keys]]
            chances[best == output] *= familiarities(features[best == output], lessons, self._reach)[:, None]
        return [Answer.from_scores(dict(zip(names, row.tolist(), strict=True))) for row in chances]

    def pending_training(self) -> Callable[[], State] | None:
        if self._checked_edits == self.edits:
            return None
        self._checked_edits = self.edits
        order = sorted(range(len(self.keys)), key=self.keys.__getitem__)
        checksums: dict[str, int] = defaultdict(int)
        for key in map(self.keys.__getitem__, order):
            checksums[key.category] = zlib.crc32(key.digest, checksums[key.category])
        if checksums == self._learned:
            return None
        still_taught = [name for name in self._learned if name in checksums]
        learned = {name: checksums[name] for name in [*still_taught, *checksums]}
        if len(learned) < 2:
            return lambda: _state(None, learned)

        output_of = {name: output for output, name in enumerate(learned)}
        labels = np.array([output_of[self.keys[row].category] for row in order])
        network = self.network.copy() if self.network is not None and still_taught else None
        changed = np.flatnonzero([network is None or self._learned.get(name) != learned[name] for name in learned])
        rng = np.random.default_rng([self._seed, *learned.values()])
        rows = rehearse(labels, changed, self._recipe.rehearsal, rng)
        # Copied here, since the job may run while lessons come and go.
        features, kept_outputs = self.table()[np.array(order)[rows]], np.isin(list(self._learned), still_taught)

        def job() -> State:
            data, held_out = held_out_split(self._inputs(features), labels[rows], self._recipe.balanced, rng)
            if network is None:
                return _state(first_task(data, held_out, len(learned), self._recipe, rng), learned)
            network.keep_units(2, kept_outputs)
            network.add_units(2, len(learned) - len(still_taught), rng)
            if len(changed):
                later_task(network, data, held_out, changed, self._recipe, rng)
            return _state(network, learned)

        return job

    def adopt(self, state: State) -> None:
        self._learned, self.network = json.loads(state["learned"].tobytes()), None
        if "weights0" in state:
            self.network = Perceptron([state[f"weights{i}"] for i in range(3)], [state[f"biases{i}"] for i in range(3)])

    def _inputs(self, features: Array) -> Array:
        return features.astype(np.float32) if self._recipe.raw_inputs else network_inputs(features)


def network_inputs(features: Array) -> Array:
    return (INPUT_LENGTH * unit(features)).astype(np.float32)


def _state(network: Perceptron | None, learned: dict[str, int]) -> State:
    state: State = {"learned": np.frombuffer(json.dumps(learned).encode(), np.uint8)}
    if network is not None:
        state |= {f"weights{layer}": np.ascontiguousarray(weights) for layer, weights in enumerate(network.weights)}
        state |= {f"biases{layer}": biases for layer, biases in enumerate(network.biases)}
    return state
