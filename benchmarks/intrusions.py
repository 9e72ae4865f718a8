"""How fast the arm in Gazebo stops for a block in its way. Usage: intrusions.py [COUNT [FIRST_SEED [CAMERA_RATE]]]

Each episode has several intrusions. The block is taken away after each stop, and the task goes on.
"""

import itertools
import sys

import numpy as np
from bench import print_table
from manipulation.intruder import serving

from ortho_recognition.ros.gazebo.episode import episode

PER_EPISODE = 10
LONGEST_PEACE = 2.0  # simulated seconds between one intrusion's end and the next


def trials(count, seeds, camera_rate):
    while count > 0:
        rng = np.random.default_rng(seed := next(seeds))
        with (
            episode({"seed": seed, "headless": True, "camera_rate": camera_rate}) as world,
            serving(*world) as intruder,
        ):
            for _ in range(min(PER_EPISODE, count)):
                if (trial := intruder.intrude(rng.uniform(0.5, LONGEST_PEACE))) is None:
                    break
                count -= 1
                yield seed, trial.step, *(f"{1000 * each:.0f}" for each in (trial.halted, trial.still, trial.gap))
            intruder.cancel = True
        print(f"seed {seed}: {intruder.result.message}; {intruder.result.stops}", file=sys.stderr)


def main(count=20, first_seed=43_000, camera_rate=30):
    headings = (
        "Seed",
        "Step",
        "Simulated ms until the hand halts",
        "Until every joint is still",
        "Least mm from the block",
    )
    print_table(headings, trials(count, itertools.count(first_seed), camera_rate))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
