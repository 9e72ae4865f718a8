"""What a user may set about the arm's drivers."""

from dataclasses import dataclass

from ortho_recognition.core.settings import Settings, setting


@dataclass(frozen=True)
class DriverSettings(Settings):
    arm_action: str = setting(
        "/scaled_joint_trajectory_controller/follow_joint_trajectory", "The arm's FollowJointTrajectory action"
    )
    gripper_action: str = setting(
        "/robotiq_gripper_controller/gripper_cmd", "The gripper's ParallelGripperCommand action"
    )
    joint_prefix: str = setting("", "Put before each joint's name and before base_link and tool0")
    gripper_joint: str = setting(
        "robotiq_85_left_knuckle_joint", "The gripper's joint in /joint_states, with any prefix"
    )
    gripper_frame: str = setting("robotiq_85_base_link", "The gripper's base in TF, with any prefix")
    stall_seconds: float = setting(120.0, "How long the arm may make no progress, as in a pause", (1.0, 3600.0))
