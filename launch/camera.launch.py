"""Perception, recognition and the teacher's page, on a camera whose driver is already running."""

from ortho_recognition.ros.launching import describe
from ortho_recognition.ros.system import plan_system
from ortho_recognition.sources.topics import PRESETS


def generate_launch_description():
    return describe(plan_system, camera=("", f"Use this driver's usual topics: {', '.join(PRESETS)}"))
