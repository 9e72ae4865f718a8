"""serve_a_drink. With sim:=true it runs once in Gazebo. Otherwise it waits for `ortho serve-a-drink`."""

from ortho_recognition.manipulation.settings import DrinkSettings, DriverSettings, WorldSettings
from ortho_recognition.ros.launching import describe, simulation
from ortho_recognition.ros.system import NodePlan, changed, plan_system
from ortho_recognition.sources.topics import PRESETS


def plan(values):
    if values["sim"]:
        return simulation(values, with_task=True)
    values["frame"] = values["frame"] or values["joint_prefix"] + "base_link"
    # Only the argument, never a parameter file, may let a real arm move.
    given = [*values["given"], "execute"]
    task = changed(DrinkSettings.taken_from(values), DriverSettings.taken_from(values), given=given)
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
