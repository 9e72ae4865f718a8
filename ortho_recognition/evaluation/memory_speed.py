"""Time a large memory beside a small one."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.evaluation.meters import Stopwatch, resident_megabytes
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.simulation.samples import generated_samples

LESSONS_EACH = 50


def example_maker(categories: int) -> Callable[[int], ObjectCloud]:
    """From a category's number to a new example of it: one generated view, stretched at random."""
    rng = np.random.default_rng(0)
    views = [cloud for _, cloud in generated_samples(2, 1, rng)]
    stretches = rng.uniform(0.6, 1.6, (categories, 3))

    def example(category: int) -> ObjectCloud:
        view = views[category % len(views)]
        points = (view.points - view.points.mean(axis=0)) * stretches[category] * rng.uniform(0.95, 1.05, 3)
        noisy = points + rng.normal(0, 0.001, points.shape)
        return ObjectCloud(noisy, view.colors, view.up, crop=view.crop, mask=view.mask)

    return example


def fill_memory(file: Path, categories: int, example: Callable[[int], ObjectCloud], settings: ModelSettings) -> None:
    """Encoding every lesson would take up to an hour, so a category's features lie between those of its first two."""
    rng = np.random.default_rng(0)
    with Recognizer(file, **vars(settings)) as recognizer:
        for category in tqdm(range(categories), f"filling {file.name}", unit="category", disable=None):
            clouds = [example(category) for _ in range(LESSONS_EACH)]
            first, second = recognizer.encode(clouds[:2])
            features = first + rng.random((LESSONS_EACH, 1), np.float32) * (second - first)
            recognizer.teach(clouds, f"category {category}", features)


def benchmark_memory(categories: int, settings: ModelSettings) -> dict[str, float]:
    """Median times with 10 categories and with many."""
    rng, watch, example = np.random.default_rng(1), Stopwatch(), example_maker(categories)
    with tempfile.TemporaryDirectory() as folder:
        counts = {"small": 10, "large": categories}
        for size, count in counts.items():
            fill_memory(Path(folder, size), count, example, settings)
        opened = {
            size: watch(f"{size}_start", partial(Recognizer, Path(folder, size), **vars(settings))) for size in counts
        }
        # In turns, so that a drifting machine slows both alike.
        for turn, size in product(range(50), counts):
            category = int(rng.integers(counts[size]))
            if turn < 40:
                watch(f"{size}_ask", opened[size].ask, example(category))
            else:
                watch(f"{size}_teach", opened[size].teach, example(category), f"category {category}")
        times, resident = watch.milliseconds(np.median), resident_megabytes()
        on_disk = Path(folder, "large").stat().st_size / 2**20
    sizes = {"lessons": categories * LESSONS_EACH, "resident_mb": resident, "file_mb": on_disk}
    return times | sizes | {"ask_ratio": times["large_ask_ms"] / times["small_ask_ms"]}
