"""Time each stage beside the baseline, on the same frames in one run."""

from collections.abc import Sequence

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.weight_files import MOBILENET, pretrained_file
from ortho_recognition.evaluation.baseline import BaselineEncoder, clusters_in_cloud, clusters_in_depth, fitted_crop
from ortho_recognition.evaluation.meters import Stopwatch
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.pipeline import Pipeline
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer

WARM_UP_FRAMES = 3
BLOCK = 15  # frames that each side takes in turn, so that a drifting machine slows both alike
SOURCES = ("depth", "cloud")


def benchmark_frames(rgbd_images: Sequence[RgbdImage], settings: ModelSettings) -> dict[str, float]:
    """Mean time a frame, from arrays in memory, with the first frame's objects taught.

    In a `pipeline` figure both sides segment each frame and encode every object in it. With `tracking` we encode only
    the objects whose view has changed. The baseline does nothing like that, so that figure has no ratio.
    """
    stages = _Stages(rgbd_images[0], settings)
    stages.run(rgbd_images[:WARM_UP_FRAMES], Stopwatch())
    watch = Stopwatch()
    blocks = (rgbd_images[start : start + BLOCK] for start in range(0, len(rgbd_images), BLOCK))
    ours, baseline = np.mean([counts for block in blocks for counts in stages.run(block, watch)], axis=0).tolist()
    times = watch.milliseconds()
    figures = {"frames": len(rgbd_images), "objects_per_frame": ours, "baseline_objects_per_frame": baseline}
    figures |= {name: times[name] for name in ("cut_out_ms", "encode_ms", "answer_ms", "baseline_encode_ms")}
    for source in SOURCES:
        segmenting = times[f"baseline_segment_{source}_ms"]
        for stage, theirs in (("segment", segmenting), ("pipeline", segmenting + times["baseline_encode_ms"])):
            name = f"{stage}_{source}"
            figures |= {f"{name}_ms": times[f"{name}_ms"], f"baseline_{name}_ms": theirs}
            figures[f"{name}_speedup"] = theirs / times[f"{name}_ms"]
    return figures | {"tracking_depth_ms": times["tracking_depth_ms"]}


def worst_speedups(recordings: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: min(each[name] for each in recordings) for name in recordings[0] if name.endswith("_speedup")}


class _Stages:
    def __init__(self, first: RgbdImage, settings: ModelSettings) -> None:
        self._segmenter, self._recognizer = Segmenter(), Recognizer(**vars(settings))
        for number, cloud in enumerate(self._segmenter.segment(first.frame()).objects):
            self._recognizer.teach(cloud, f"object {number}")
        self._from_depth, self._from_cloud = (Pipeline(self._recognizer, encode_everything=True) for _ in SOURCES)
        self._tracking = Pipeline(self._recognizer)
        self._baseline = BaselineEncoder(pretrained_file(MOBILENET, settings.weights_folder))

    def run(self, block: Sequence[RgbdImage], watch: Stopwatch) -> list[tuple[int, int]]:
        """Each frame's number of objects: ours, then the baseline's."""
        clouds = [(_organised_cloud(rgbd), rgbd.colors) for rgbd in block]
        scenes = watch.each("segment_depth", lambda rgbd: self._segmenter.segment(rgbd.frame()), block)
        objects = watch.each("cut_out", lambda scene: scene.objects, scenes)
        watch.each("answer", self._recognizer.answer, watch.each("encode", self._recognizer.encode, objects))
        watch.each("segment_cloud", lambda cloud: self._segmenter.segment(Frame.from_points(*cloud)), clouds)
        watch.each("pipeline_depth", lambda rgbd: self._from_depth.process(rgbd.frame()), block)
        watch.each("pipeline_cloud", lambda cloud: self._from_cloud.process(Frame.from_points(*cloud)), clouds)
        watch.each("tracking_depth", lambda rgbd: self._tracking.process(rgbd.frame()), block)

        crops = [fitted_crop(ours) for ours in objects]
        for (points, _), crop in zip(clouds, crops, strict=True):
            watch("baseline_segment_cloud", clusters_in_cloud, points, crop)
        clusters = [
            watch("baseline_segment_depth", clusters_in_depth, *each) for each in zip(block, crops, strict=True)
        ]
        for rgbd, ours, theirs in zip(block, objects, clusters, strict=True):
            # The baseline is not charged for the fragments that it finds beyond our objects.
            watch("baseline_encode", self._encode_clusters, rgbd, theirs[: len(ours)])
        return [(len(ours), len(theirs)) for ours, theirs in zip(objects, clusters, strict=True)]

    def _encode_clusters(self, rgbd: RgbdImage, clusters: list[Array]) -> list[Array]:
        return [self._baseline.encode(rgbd, points) for points in clusters]


def _organised_cloud(rgbd: RgbdImage) -> Array:
    """(H, W, 3) points as a camera's driver publishes them, with NaN for a miss."""
    return np.where(rgbd.depth[..., None] > 0, rgbd.frame().points, np.float32("nan"))
