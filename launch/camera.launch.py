"""Perception, recognition and the teacher's page, on a camera whose driver is already running."""

from ortho_recognition.io.messages.topics import PRESETS
from ortho_recognition.ros.launching.description import describe
from ortho_recognition.ros.launching.system import plan_system


def generate_launch_description():
    return describe(plan_system, camera=("", f"Use this driver's usual topics: {', '.join(PRESETS)}"))
