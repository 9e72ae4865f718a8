"""The Gazebo table with perception, recognition and the teacher's page, on an empty temporary memory."""

from ortho_recognition.ros.launching.description import describe, simulation
from ortho_recognition.simulation.gazebo.settings import WorldSettings


def generate_launch_description():
    return describe(lambda values: simulation(values, with_task=False), WorldSettings)
