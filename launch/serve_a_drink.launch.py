"""serve_a_drink. With sim:=true it runs once in Gazebo. Otherwise it waits for `ortho serve-a-drink`."""

from ortho_recognition.io.messages.topics import PRESETS
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.ros.launching.description import describe, simulation
from ortho_recognition.ros.launching.system import NodePlan, plan_system
from ortho_recognition.simulation.gazebo.settings import WorldSettings


def plan(values):
    if values["sim"]:
        return simulation(values, with_task=True)
    values["frame"] = values["frame"] or values["joint_prefix"] + "base_link"
    # Only the argument, never a parameter file, may let a real arm move.
    task = DrinkSettings.chosen_in(values) | DriverSettings.chosen_in(values) | {"execute": values["execute"]}
    return [*plan_system(values), NodePlan("serve_a_drink", task)]


def generate_launch_description():
    return describe(
        plan,
        DrinkSettings,
        DriverSettings,
        WorldSettings,
        sim=(False, "Use Gazebo, cut off from the network, instead of the real drivers"),
        camera=("", f"Use this driver's usual topics: {', '.join(PRESETS)}"),
    )
