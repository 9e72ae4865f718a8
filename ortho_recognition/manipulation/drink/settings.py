"""What a user may set about serve_a_drink."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings, boxes, setting

if TYPE_CHECKING:
    from ortho_recognition.manipulation.arm.tool import Tool

SHORTEST_TOOL = 0.12  # metres


@dataclass(frozen=True)
class DrinkSettings(Settings):
    execute: bool = setting(False, "Move the arm; otherwise the plan is only shown")
    arm_speed: float = setting(0.25, "Share of 1 rad/s and 2 rad/s^2 at each joint", (0.05, 1.0))
    bottle: str = setting("bottle", "The category to pour from")
    cup: str = setting("cup", "The category to pour into")
    min_confidence: float = setting(0.7, "Under it, a bottle or a cup counts as doubtful", (0.5, 1.0))
    any_shape: bool = setting(False, "Go by names alone: also take a bottle without a neck, or a cup as flat as a bowl")
    pour_seconds: float = setting(1.5, "How long the bottle stays tilted over each cup", (0.0, 30.0))
    tool_offset: float = setting(
        0.0, "Metres from tool0 to the middle of the finger pads; 0 takes the tool from TF", (0.0, 0.3)
    )
    tool_twist: float = setting(
        0.0,
        "With tool_offset: radians about tool0's z, from its y to the line along which the fingers close",
        (-3.2, 3.2),
    )
    keep_out: str = setting("", "Boxes in base_link, 'x_min y_min z_min x_max y_max z_max', separated by ';'")
    hidden_depth: float = setting(0.15, "Metres behind all that the camera sees which count as occupied", (0.1, 1.0))
    max_calibration_error: float = setting(0.02, "Metres by which the camera may misplace the arm", (0.001, 0.05))
    calibration_error: float = setting(
        0.0, "Metres of error to allow for if the camera cannot see the arm; 0 then refuses to move", (0.0, 0.02)
    )
    max_frame_age: float = setting(0.5, "Seconds without a new frame after which the arm stops", (0.05, 5.0))
    resume_seconds: float = setting(
        20.0, "How long a stopped arm looks for a safe way on; 0 never goes on", (0.0, 600.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        boxes("keep_out", self.keep_out)
        if (self.tool_offset or self.tool_twist) and self.tool_offset < SHORTEST_TOOL:
            raise InputError(f"tool_offset must be at least {SHORTEST_TOOL}, or it and tool_twist must both be 0")

    @property
    def stated_tool(self) -> "Tool | None":
        from ortho_recognition.manipulation.arm.tool import Tool  # it loads NumPy, which `--help` must not wait for

        return Tool(self.tool_offset, self.tool_twist) if self.tool_offset else None
