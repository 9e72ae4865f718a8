"""What a user may set about serve_a_drink."""

from dataclasses import dataclass

from ortho_recognition.settings import Settings, boxes, setting


@dataclass(frozen=True)
class DrinkSettings(Settings):
    execute: bool = setting(False, "Move the arm; otherwise the plan is only shown")
    arm_speed: float = setting(0.25, "Share of 1 rad/s and 2 rad/s^2 at each joint", (0.05, 1.0))
    bottle: str = setting("bottle", "The category to pour from")
    cup: str = setting("cup", "The category to pour into")
    min_confidence: float = setting(0.7, "Under it, a bottle or a cup counts as doubtful", (0.5, 1.0))
    pour_seconds: float = setting(1.5, "How long the bottle stays tilted over each cup", (0.0, 30.0))
    tool_offset: float = setting(0.135, "Metres from tool0 to the middle of the finger pads", (0.12, 0.3))
    tool_twist: float = setting(
        0.0, "Radians about tool0's z, from its y to the line along which the fingers close", (-3.2, 3.2)
    )
    keep_out: str = setting("", "Boxes in base_link, 'x_min y_min z_min x_max y_max z_max', separated by ';'")

    def __post_init__(self) -> None:
        super().__post_init__()
        boxes("keep_out", self.keep_out)


@dataclass(frozen=True)
class DriverSettings(Settings):
    arm_action: str = setting(
        "/scaled_joint_trajectory_controller/follow_joint_trajectory", "The arm's FollowJointTrajectory action"
    )
    gripper_action: str = setting(
        "/robotiq_gripper_controller/gripper_cmd", "The gripper's ParallelGripperCommand action"
    )
    joint_prefix: str = setting("", "Put before each joint's name and before base_link")
    gripper_joint: str = setting(
        "robotiq_85_left_knuckle_joint", "The gripper's joint in /joint_states, with any prefix"
    )


@dataclass(frozen=True)
class WorldSettings(Settings):
    seed: int = setting(0, "Varies the simulated objects, their places and the number of cups", (0, 2**31 - 1))
    headless: bool = setting(False, "Open no Gazebo window, even where there is a display")
