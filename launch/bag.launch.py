"""Perception, recognition and the teacher's page, on a recording."""

from ortho_recognition.errors import InputError
from ortho_recognition.ros.launching import describe
from ortho_recognition.ros.node_settings import ReplaySettings
from ortho_recognition.ros.system import plan_system


def plan(values):
    if not values["source"]:
        raise InputError("name the recording with source:=PATH")
    return plan_system(values)


def generate_launch_description():
    return describe(plan, ReplaySettings, source=("", "A ROS 1, db3 or MCAP bag, or a depth folder"))
