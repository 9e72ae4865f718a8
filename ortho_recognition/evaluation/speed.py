"""Time each stage beside the baseline, on the same frames in one run."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from ortho_recognition.cloud import ObjectCloud
from ortho_recognition.encoders.weight_files import MOBILENET, pretrained_file
from ortho_recognition.errors import InputError
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.pipeline import Pipeline
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.simulation.samples import generated_samples
from ortho_recognition.sources.shot import Shot

Value = TypeVar("Value")
WARM_UP_FRAMES = 3
BLOCK = 15  # frames that each side takes in turn, so that a drifting machine slows both alike


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def __call__(self, stage: str, work: Callable[..., Value], *arguments: Any) -> Value:
        start = time.perf_counter()
        value = work(*arguments)
        self.seconds[stage].append(time.perf_counter() - start)
        return value

    def milliseconds(self, average: Callable[[list[float]], Any] = np.mean) -> dict[str, float]:
        return {f"{stage}_ms": 1000 * float(average(values)) for stage, values in self.seconds.items()}


def benchmark_frames(shots: Sequence[Shot], settings: ModelSettings) -> dict[str, float]:
    """Mean time a frame, from arrays in memory, with the first frame's objects taught."""
    from ortho_recognition.evaluation.baseline import BaselineEncoder, baseline_clusters

    segmenter, recognizer = Segmenter(), Recognizer(**vars(settings))
    for number, cloud in enumerate(segmenter.segment(shots[0].frame()).objects):
        recognizer.teach(cloud, f"object {number}")
    everything, tracking = Pipeline(recognizer, encode_everything=True), Pipeline(recognizer)
    encoder = BaselineEncoder(pretrained_file(MOBILENET, settings.weights_folder))

    def run(block: Sequence[Shot], timed: Stopwatch) -> list[int]:
        scenes = [timed("segment", lambda shot: segmenter.segment(shot.frame()), shot) for shot in block]
        clouds = [timed("cut_out", lambda scene: scene.objects, scene) for scene in scenes]
        for features in [timed("encode", recognizer.encode, each) for each in clouds]:
            timed("answer", recognizer.answer, features)
        for stage, pipeline in (("pipeline_encoding_everything", everything), ("pipeline_with_tracking", tracking)):
            for shot in block:
                timed(stage, lambda pipeline, shot: pipeline.process(shot.frame()), pipeline, shot)
        for shot, ours in zip(block, clouds, strict=True):
            points, clusters = timed("baseline_segment", baseline_clusters, shot)
            objects = [points[clusters == label] for label in range(1, min(clusters.max(initial=0), len(ours)) + 1)]
            timed(
                "baseline_encode", lambda shot, objects: [encoder.encode(shot, each) for each in objects], shot, objects
            )
        return [len(each) for each in clouds]

    run(shots[:WARM_UP_FRAMES], Stopwatch())
    watch = Stopwatch()
    counts = [count for start in range(0, len(shots), BLOCK) for count in run(shots[start : start + BLOCK], watch)]
    times = watch.milliseconds()
    baseline = times["baseline_segment_ms"] + times["baseline_encode_ms"]
    return {"frames": len(shots), "objects_per_frame": float(np.mean(counts)), **times} | {
        "segmentation_speedup": times["baseline_segment_ms"] / times["segment_ms"],
        "speedup_encoding_everything": baseline / times["pipeline_encoding_everything_ms"],
        "speedup_with_tracking": baseline / times["pipeline_with_tracking_ms"],
    }


def benchmark_memory(categories: int, settings: ModelSettings, lessons_each: int = 50) -> dict[str, float]:
    """Median times with 10 categories and with many. Each category is one generated view, stretched at random."""
    if categories < 10:
        raise InputError("the large memory needs at least 10 categories")
    rng, watch = np.random.default_rng(0), Stopwatch()
    views = [cloud for _, cloud in generated_samples(2, 1, rng)]
    stretches = rng.uniform(0.6, 1.6, (categories, 3))

    def example(category: int) -> ObjectCloud:
        view = views[category % len(views)]
        points = (view.points - view.points.mean(axis=0)) * stretches[category] * rng.uniform(0.95, 1.05, 3)
        return ObjectCloud(**view.arrays() | {"points": points + rng.normal(0, 0.001, points.shape)})  # type: ignore[arg-type]

    with tempfile.TemporaryDirectory() as folder:
        counts = {"small": 10, "large": categories}
        for size, count in counts.items():
            with Recognizer(Path(folder, size), **vars(settings)) as recognizer:
                for category in tqdm(range(count), f"{size} memory", unit="category", disable=None):
                    recognizer.teach([example(category) for _ in range(lessons_each)], f"category {category}")
        del recognizer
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
    sizes = {"lessons": categories * lessons_each, "resident_mb": resident, "file_mb": on_disk}
    return times | sizes | {"ask_ratio": times["large_ask_ms"] / times["small_ask_ms"]}


def resident_megabytes(process: int | str = "self") -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024
