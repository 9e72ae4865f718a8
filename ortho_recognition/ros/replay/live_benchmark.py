"""Rate, latency and size of the real nodes, fed across processes at 30 Hz."""

import itertools
import struct
import sys
import time
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from http.client import IncompleteRead
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.transforms import seconds
from ortho_recognition.evaluation.meters import Stopwatch, resident_megabytes
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.topics import TF
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.msg import ObjectArray
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.camera_output import CameraOutput
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.launching.processes import QUIET, Processes
from ortho_recognition.ros.launching.system import plan_system
from ortho_recognition.simulation import realsense

RATE = 30
SETTLING = 2.0  # seconds before measuring starts
STAMP_OFFSET = 4  # bytes of CDR preamble before a message's header
PAGE_PORT = 8643


def benchmark_live(
    images: Sequence[RgbdImage] | Sequence[realsense.UnregisteredImages],
    settings: ModelSettings,
    as_clouds: bool,
    with_page: bool,
    duration: float,
    scratch: Path,
) -> dict[str, float]:
    """Latency runs from just before a frame is published until its objects arrive back here."""
    types = {role: message.__msgtype__ for role, message in _messages(images[0], as_clouds).items()}
    camera = CameraSettings.taken_from({role: f"camera/{role}" for role in types})
    with Processes(sys.stderr) as processes, Client(patience=120) as client:
        output = CameraOutput(client.node, "camera", types)
        if "color_info" in types:
            CameraOutput(client.node, "", {"tf_static": TF}).publish("tf_static", realsense.static_transforms())
        frames = [
            {role: output.serialised(role, message) for role, message in _messages(image, as_clouds).items()}
            for image in images
        ]
        own, started = (
            {"memory": str(scratch / "memory.sqlite"), "web": with_page, "port": PAGE_PORT},
            time.perf_counter(),
        )
        processes.start_nodes(plan_system(vars(settings) | vars(camera) | own), *QUIET)
        client.call("list_categories")
        while not output.is_heard(frames[0]):
            processes.require_alive()
            time.sleep(0.02)
        figures = {"ready_s": time.perf_counter() - started}
        if with_page:
            Thread(target=_watch_the_page, daemon=True).start()

        latencies: dict[float, float] = {}
        latest: list[Any] = []

        frame_ids: list[str] = []

        def receive(message: Any) -> None:
            frame_ids[:] = [message.header.frame_id]
            latencies.setdefault(stamp := seconds(message.header.stamp), time.time() - stamp)
            latest[:] = message.objects

        client.node.create_subscription(ObjectArray, "objects", receive, 30)
        stream, watch = itertools.cycle(frames + frames[-2:0:-1]), Stopwatch()
        _stream(output, stream, SETTLING)
        teaching = Thread(target=_teach, args=(client, [obj.id for obj in latest], watch))
        teaching.start()
        _stream(output, stream, SETTLING)
        teaching.join()
        sizes = {name: resident_megabytes(child.pid) for name, child in processes.children.items()}
        stamps = _stream(output, stream, duration)
        time.sleep(0.3)
        if "color_info" in types and frame_ids != [realsense.COLOR_FRAME]:
            raise InputError("the colour was not registered, so the times would mislead")
        measured = [latency for stamp, latency in latencies.copy().items() if stamp >= stamps[0] - 1e-4] or [np.nan]
        for name, size in sizes.items():
            figures |= {
                f"{name}_mb": size,
                f"{name}_growth": resident_megabytes(processes.children[name].pid) / size - 1,
            }
        return (
            figures
            | watch.milliseconds(np.median)
            | {
                "objects": len(latest),
                "named": sum(bool(obj.category) for obj in latest),
                "camera_hz": (len(stamps) - 1) / (stamps[-1] - stamps[0]),
                "share_published": len(measured) / len(stamps),
                "latency_median_ms": 1000 * float(np.median(measured)),
                "latency_p95_ms": 1000 * float(np.quantile(measured, 0.95)),
            }
        )


def _messages(rgbd: RgbdImage | realsense.UnregisteredImages, as_clouds: bool) -> dict[str, Any]:
    if isinstance(rgbd, realsense.UnregisteredImages):
        return rgbd.messages(0)
    header = builders.header(0)
    if as_clouds:
        return {"points": builders.cloud_message(header, rgbd.frame().points, rgbd.colors)}
    return builders.camera_messages(header, np.round(1000 * rgbd.depth).astype(np.uint16), rgbd.K, rgbd.colors)


def _stream(output: CameraOutput, frames: Any, duration: float) -> list[float]:
    start, stamps = time.monotonic(), []
    for number in range(int(duration * RATE)):
        time.sleep(max(start + number / RATE - time.monotonic(), 0))
        stamps.append(now := time.time())
        for role, data in next(frames).items():
            stamp = struct.pack("<iI", int(now), int(now % 1 * 1e9))
            output.publish_serialised(
                role, b"".join((data[:STAMP_OFFSET], stamp, memoryview(data)[STAMP_OFFSET + len(stamp) :]))
            )
    return stamps


def _teach(client: Client, ids: list[int], watch: Stopwatch) -> None:
    for object_id in ids:
        with suppress(InputError):  # it has left the view, which the figure `named` shows
            watch("teach", lambda i: client.call("teach", object_id=i, category=f"object {i}"), object_id)
            watch("ask", lambda i: client.call("ask", object_id=i), object_id)
        time.sleep(SETTLING / 2 / len(ids))


def _watch_the_page() -> None:
    """Take the page's stream as a browser on another machine would, until the server goes."""
    time.sleep(SETTLING)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(IncompleteRead), direct.open(f"http://127.0.0.1:{PAGE_PORT}/events") as stream:
        while stream.read1(1 << 16):
            pass
