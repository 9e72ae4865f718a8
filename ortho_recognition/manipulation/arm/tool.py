"""Where the gripper sits on the arm."""

from dataclasses import dataclass

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError

PADS_FROM_GRIPPER_BASE = 0.135  # metres
OFFSET_TOLERANCE, ANGLE_TOLERANCE = 0.003, np.radians(3)


@dataclass(frozen=True)
class Tool:
    """`offset` is metres from tool0 to the middle of the pads. `twist` turns tool0's y onto the fingers' line."""

    offset: float
    twist: float

    @classmethod
    def mounted_at(cls, gripper: Array) -> "Tool":
        """From the 4x4 pose in tool0 of robotiq_description's base link, whose fingers close along its x."""
        pads = gripper[:3, 3] + PADS_FROM_GRIPPER_BASE * gripper[:3, 2]
        if np.hypot(*pads[:2]) > 0.001 or gripper[2, 2] < np.cos(np.radians(1)) or gripper[2, 3] < -0.001:
            raise RefusalError("the gripper is not mounted straight along tool0's z, which the planner needs")
        return cls(round(float(pads[2]), 5), round(float(np.arctan2(-gripper[0, 0], gripper[1, 0])), 5))

    def agrees_with(self, other: "Tool") -> bool:
        """Half a turn makes no difference to two fingers."""
        return bool(
            abs(self.offset - other.offset) < OFFSET_TOLERANCE
            and abs(np.sin(self.twist - other.twist)) < ANGLE_TOLERANCE
        )

    def __str__(self) -> str:
        return f"tool_offset {self.offset:.3f} and tool_twist {self.twist:.2f}"


UR_ADAPTER = np.eye(4) + 0.011 * np.outer([0, 0, 1, 0], [0, 0, 0, 1])  # robotiq_description's ur_to_robotiq
USUAL_TOOL = Tool.mounted_at(UR_ADAPTER)


def known_tool(described: Tool | None, stated: Tool | None) -> Tool | None:
    """From what TF describes and what the user has stated. Raises RefusalError where the two disagree."""
    if described and stated and not stated.agrees_with(described):
        raise RefusalError(f"the settings give {stated}, but TF gives {described}")
    return stated or described
