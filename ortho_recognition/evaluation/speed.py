"""Time each stage beside the baseline, on the same frames in one run."""

from collections.abc import Sequence

import numpy as np

from ortho_recognition.core.weight_files import MOBILENET, pretrained_file
from ortho_recognition.evaluation.meters import Stopwatch
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.pipeline import Pipeline
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer

WARM_UP_FRAMES = 3
BLOCK = 15  # frames that each side takes in turn, so that a drifting machine slows both alike


def benchmark_frames(rgbd_images: Sequence[RgbdImage], settings: ModelSettings) -> dict[str, float]:
    """Mean time a frame, from arrays in memory, with the first frame's objects taught."""
    from ortho_recognition.evaluation.baseline import BaselineEncoder, baseline_clusters

    segmenter, recognizer = Segmenter(), Recognizer(**vars(settings))
    for number, cloud in enumerate(segmenter.segment(rgbd_images[0].frame()).objects):
        recognizer.teach(cloud, f"object {number}")
    everything, tracking = Pipeline(recognizer, encode_everything=True), Pipeline(recognizer)
    encoder = BaselineEncoder(pretrained_file(MOBILENET, settings.weights_folder))

    def run(block: Sequence[RgbdImage], timed: Stopwatch) -> list[int]:
        scenes = [timed("segment", lambda rgbd: segmenter.segment(rgbd.frame()), rgbd) for rgbd in block]
        clouds = [timed("cut_out", lambda scene: scene.objects, scene) for scene in scenes]
        for features in [timed("encode", recognizer.encode, each) for each in clouds]:
            timed("answer", recognizer.answer, features)
        for stage, pipeline in (("pipeline_encoding_everything", everything), ("pipeline_with_tracking", tracking)):
            for rgbd in block:
                timed(stage, lambda pipeline, rgbd: pipeline.process(rgbd.frame()), pipeline, rgbd)
        for rgbd, ours in zip(block, clouds, strict=True):
            points, clusters = timed("baseline_segment", baseline_clusters, rgbd)
            objects = [points[clusters == label] for label in range(1, min(clusters.max(initial=0), len(ours)) + 1)]
            timed(
                "baseline_encode", lambda rgbd, objects: [encoder.encode(rgbd, each) for each in objects], rgbd, objects
            )
        return [len(each) for each in clouds]

    run(rgbd_images[:WARM_UP_FRAMES], Stopwatch())
    watch = Stopwatch()
    counts = [
        count for start in range(0, len(rgbd_images), BLOCK) for count in run(rgbd_images[start : start + BLOCK], watch)
    ]
    times = watch.milliseconds()
    baseline = times["baseline_segment_ms"] + times["baseline_encode_ms"]
    return {"frames": len(rgbd_images), "objects_per_frame": float(np.mean(counts)), **times} | {
        "segmentation_speedup": times["baseline_segment_ms"] / times["segment_ms"],
        "speedup_encoding_everything": baseline / times["pipeline_encoding_everything_ms"],
        "speedup_with_tracking": baseline / times["pipeline_with_tracking_ms"],
    }
