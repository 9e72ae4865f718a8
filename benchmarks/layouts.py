"""How many generated layouts serve_a_drink serves, without Gazebo. Usage: layouts.py [--hard] [COUNT [FIRST_SEED]]

Rendered frames go through the real perception and recognition to the real task. A robot that does exactly as told
follows it, and the simulation's referee judges it. There is no physics: a distance of zero counts as a collision.
"""

import argparse
import re
import time
from collections import defaultdict

import numpy as np
from bench import print_table, scratch_folder
from manipulation.puppet import ARM, SCENE, Puppet

from ortho_recognition import Pipeline, Recognizer
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.drink.task import warm_up
from ortho_recognition.simulation.gazebo.conditions import conditions
from ortho_recognition.simulation.gazebo.layout import lessons

SERVED = "Served every cup"
HARMLESS = ("never_over_the_vase", "never_tilted_elsewhere", "no_furniture_touched")


def run(world, pipeline, interval, seed):
    """The outcome, the task's own words, the processor's seconds for the plan, and the number of stops."""
    puppet, seconds = Puppet(world, interval=interval, pipeline=pipeline, seed=seed), np.nan
    task = puppet.task()
    try:
        puppet.look()
        start = time.process_time() - puppet.looking_seconds
        task.plan()
        seconds = time.process_time() - puppet.looking_seconds - start
        said = task.execute()
    except RefusalError as refusal:
        said = str(refusal)
    verdict = puppet.referee.verdict()
    if not puppet.visited:
        outcome = "Refused: " + re.sub(r" \d+|:.*| is clear of.*", "", said)
    elif min(puppet.clearance(), puppet.finger_clearance) <= 0 or not all(verdict[name] for name in HARMLESS):
        outcome = "COLLISION OR WRONG POUR"
    else:
        is_tidy = verdict["bottle_upright_and_back"] and verdict["arm_home"]
        outcome = SERVED if verdict["success"] else "Served some cups" if is_tidy else "Stopped on the way"
    return outcome, said, seconds, len(task.stops)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=100)
    parser.add_argument("first_seed", type=int, nargs="?", default=41_000)
    parser.add_argument("--hard", action="store_true")
    parser.add_argument("--interval", type=float, help="Seconds between frames rendered while moving; by default none")
    arguments, seeds, figures = parser.parse_args(), defaultdict(list), []
    warm_up(ARM)
    with scratch_folder() as folder, Recognizer(folder / "memory.sqlite") as recognizer:
        for category, cloud in lessons(conditions(0, arguments.hard).noise):
            recognizer.teach(cloud, category)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            outcome, said, seconds, stops = run(
                conditions(seed, arguments.hard), Pipeline(recognizer, SCENE), arguments.interval, seed
            )
            print(f"{seed}: {outcome} ({said}; plan {seconds:.2f} s; {stops} stops)", flush=True)
            seeds[outcome].append(seed)
            figures.append(seconds)
    print_table(
        ("Outcome", "Layouts", "Seeds"),
        [(name, len(found), "" if name == SERVED else " ".join(map(str, found))) for name, found in seeds.items()],
    )
    print(
        "Processor's seconds for a plan: median {:.2f}, 90% {:.2f}, most {:.2f}".format(
            *np.nanquantile(figures, [0.5, 0.9, 1])
        )
    )


if __name__ == "__main__":
    main()
