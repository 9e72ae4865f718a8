"""Time and memory, as the benchmarks measure them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import SupportsFloat

import numpy as np


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def __call__[Value](self, stage: str, work: Callable[..., Value], *arguments: object) -> Value:
        start = time.perf_counter()
        value = work(*arguments)
        self.seconds[stage].append(time.perf_counter() - start)
        return value

    def each[Item, Value](self, stage: str, work: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        return [self(stage, work, item) for item in items]

    def milliseconds(self, average: Callable[[list[float]], SupportsFloat] = np.mean) -> dict[str, float]:
        return {f"{stage}_ms": 1000 * float(average(values)) for stage, values in self.seconds.items()}


def resident_megabytes(process: int | str = "self") -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024
