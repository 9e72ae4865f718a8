"""The Gazebo table with perception, recognition and the teacher's page, on an empty temporary memory."""

from ortho_recognition.manipulation.settings import WorldSettings
from ortho_recognition.ros.launching import describe, simulation


def generate_launch_description():
    return describe(lambda values: simulation(values, with_task=False), WorldSettings)
