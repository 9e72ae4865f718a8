"""How many generated layouts serve_a_drink can plan for, without Gazebo. Usage: layouts.py [COUNT [FIRST_SEED]]

The boxes come from the real segmenter, and the names from the truth. A robot that does exactly as told follows each
plan, and the simulation's referee judges it.
"""

import sys
from collections import defaultdict

from bench import print_table
from manipulation.test_planner import ARM, SETTINGS, Puppet, look, perform
from tqdm import tqdm

from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.drink.planner import plan_drink
from ortho_recognition.simulation.gazebo.layout import HOME, layout

SERVED = "Served every cup"


def outcome(seed):
    objects = layout(seed)
    try:
        perform(plan_drink(ARM, look(objects), HOME, SETTINGS), puppet := Puppet(objects))
    except RefusalError as refusal:
        return f"Refused: {refusal}"
    verdict = puppet.referee.verdict()
    return SERVED if verdict["success"] else f"Failed: {verdict}"


def main(count=250, first_seed=31_000):
    seeds = defaultdict(list)
    for seed in tqdm(range(first_seed, first_seed + count), unit="layout", disable=None):
        seeds[outcome(seed)].append(seed)
    print_table(
        ("Outcome", "Layouts", "Seeds"),
        [(name, len(found), "" if name == SERVED else " ".join(map(str, found))) for name, found in seeds.items()],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
