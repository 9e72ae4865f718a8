"""The library's `teach`, with `fusion` and with `den`, on the same lessons. Usage: teach_time.py [CATEGORIES]"""

import shutil
import sys
from contextlib import ExitStack

import numpy as np
from bench import figure, print_table, scratch_folder

from ortho_recognition import Recognizer
from ortho_recognition.evaluation.memory_speed import LESSONS_EACH, example_maker, fill_memory
from ortho_recognition.evaluation.meters import Stopwatch
from ortho_recognition.recognition.model_settings import ModelSettings

MODELS, REPEATS = ("fusion", "den"), 9


def main(categories=40):
    example, watch = example_maker(categories), Stopwatch()
    with scratch_folder() as folder, ExitStack() as stack:
        fill_memory(folder / "memory", categories, example, ModelSettings())
        recognizers = {
            model: stack.enter_context(Recognizer(shutil.copy(folder / "memory", folder / model), model=model))
            for model in MODELS
        }
        for recognizer in recognizers.values():
            recognizer.teach(example(0), "category 0")  # so that catching up with the memory is not timed
        # In turns, so that a drifting machine slows both alike.
        for category in np.arange(REPEATS) % categories:
            lesson = example(category)
            for model, recognizer in recognizers.items():
                watch(model, recognizer.teach, lesson, f"category {category}")
    fusion, den = watch.milliseconds(np.median).values()
    print_table(
        ("Categories", "Lessons", "`fusion`, ms", "`den`, ms", "Ratio"),
        [(categories, f"{categories * LESSONS_EACH:,}", figure(fusion), figure(den), figure(den / fusion))],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
