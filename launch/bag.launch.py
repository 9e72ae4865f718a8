"""Perception, recognition and the teacher's page, on a recording."""

from ortho_recognition.core.errors import InputError
from ortho_recognition.ros.launching.description import describe
from ortho_recognition.ros.launching.system import plan_system
from ortho_recognition.ros.node_settings import ReplaySettings


def plan(values):
    if not values["source"]:
        raise InputError("name the recording with source:=PATH")
    return plan_system(values)


def generate_launch_description():
    return describe(plan, ReplaySettings, source=("", "A ROS 1, db3 or MCAP bag, or a depth folder"))
