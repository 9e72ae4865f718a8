"""Generated objects and scenes, and the command line, for every test."""

import json
import subprocess
import sys
import time
import zlib
from functools import cache

import numpy as np

from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.partial_views import partial_view
from ortho_recognition.simulation.shapes import generate

KINDS = ("bottle", "bowl", "box", "mug")
ORTHO = [sys.executable, "-P", "-m", "ortho_recognition"]


@cache
def views(kind, count, seed=0):
    """One view each of `count` different objects."""
    rng = np.random.default_rng([zlib.crc32(kind.encode()), seed])
    return [partial_view(Body(generate(kind, rng), kind, yaw=rng.uniform(0, 7)), rng) for _ in range(count)]


@cache
def lineup(*kinds):
    return scenes.lineup(kinds or ("mug", "bowl", "box"), seed=0)


def body(kind, x=0.0, y=0.0, z=0.0, color=None, seed=0, yaw=0.3):
    return Body(generate(kind, np.random.default_rng([zlib.crc32(kind.encode()), seed]), color), kind, (x, y, z), yaw)


def kinect(azimuth=-90, elevation=38, roll=0, distance=1.05):
    return Kinect(looking_at((0, 0, 0.06), distance, *np.radians([elevation, azimuth, roll])))


def shoot(bodies, camera=None, seed=0):
    return (camera or kinect()).shoot([*bodies, *scenes.room(np.random.default_rng(1))], np.random.default_rng(seed))


def ortho(*arguments, **options):
    return subprocess.run([*ORTHO, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def ortho_json(*arguments):
    done = ortho(*arguments, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(*arguments):
    """The one-line message of a command that must fail."""
    done = ortho(*arguments)
    assert done.returncode and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stderr


def eventually(condition, seconds=30, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


@cache
def still_life():
    """Left to right: a red mug, a banana and a blue mug."""
    red, yellow, blue = (200, 30, 30), (230, 200, 50), (40, 70, 200)
    bodies = [body("mug", -0.2, color=red), body("banana", color=yellow), body("mug", 0.2, color=blue, seed=1)]
    return [shoot(bodies, kinect(distance=0.8))]
