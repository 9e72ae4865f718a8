"""What the benchmarks share. They run on the tests' helpers: `make benchmark NAME=interfaces`."""

import itertools
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from ortho_recognition.ros.environment import isolate
from ortho_recognition.runtime.allocator import keep_freed_memory


@contextmanager
def scratch_folder():
    """Everything started inside keeps to loopback and to this folder."""
    with tempfile.TemporaryDirectory() as folder:
        isolate(Path(folder))
        keep_freed_memory()
        yield Path(folder)


def milliseconds(work, repeats=5, afterwards=lambda: None):
    """The median. `afterwards` is not timed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
        afterwards()
    return statistics.median(times)


def figure(value):
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}"


def print_table(headings, rows):
    for row in itertools.chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
