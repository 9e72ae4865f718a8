"""The nodes of the Gazebo demo, on a temporary memory and cut off from every real robot."""

from pathlib import Path
from typing import Any

from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.environment import isolate
from ortho_recognition.ros.launching.system import NodePlan, plan_system
from ortho_recognition.simulation.gazebo.settings import WorldSettings

# Clear of the arm's base and plinth, which stand on the table too.
WORKSPACE = "0.25 -0.7 -0.15 1.2 0.7 0.6"


def plan_simulation(values: dict[str, Any], scratch: Path, with_task: bool) -> list[NodePlan]:
    """Isolates this process. For the task, the memory is first taught bottles, cups and vases."""
    isolate(scratch)
    camera = {"camera": "", "points": "", "depth": "kinect/depth", "color": "kinect/color", "camera_timeout": 10.0}
    values = values | camera | {"memory": str(scratch / "memory.sqlite"), "frame": "base_link", "workspace": WORKSPACE}
    plans = [
        NodePlan("gazebo", WorldSettings.chosen_in(values)),
        *plan_system(values | {"recognizer": "recognize"}),
    ]
    if not with_task:
        return plans
    _teach(values)
    # Simulated time runs on while a frame is rendered and worked on.
    patience = {"max_frame_age": 4 / WorldSettings.taken_from(values).camera_rate + 0.5}
    task = patience | DrinkSettings.chosen_in(values) | {"execute": True, "arm_speed": 1.0, "use_sim_time": True}
    return [*plans, NodePlan("serve_a_drink", task)]


def _teach(values: dict[str, Any]) -> None:
    from ortho_recognition.recognition.recognizer import Recognizer
    from ortho_recognition.simulation.gazebo.conditions import conditions
    from ortho_recognition.simulation.gazebo.layout import lessons

    world = WorldSettings.taken_from(values)
    with (
        Recognizer(values["memory"], **vars(ModelSettings.taken_from(values))) as recognizer,
        recognizer.editing() as memory,
    ):
        for category, cloud in lessons(conditions(world.seed, world.hard).noise):
            memory.teach([cloud], category)
