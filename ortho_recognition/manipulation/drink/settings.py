"""What a user may set about serve_a_drink."""

from dataclasses import dataclass

from ortho_recognition.core.settings import Settings, boxes, setting
from ortho_recognition.manipulation.arm.settings import NOMINAL_TOOL_OFFSET


@dataclass(frozen=True)
class DrinkSettings(Settings):
    execute: bool = setting(False, "Move the arm; otherwise the plan is only shown")
    arm_speed: float = setting(0.25, "Share of 1 rad/s and 2 rad/s^2 at each joint", (0.05, 1.0))
    bottle: str = setting("bottle", "The category to pour from")
    cup: str = setting("cup", "The category to pour into")
    min_confidence: float = setting(0.7, "Under it, a bottle or a cup counts as doubtful", (0.5, 1.0))
    pour_seconds: float = setting(1.5, "How long the bottle stays tilted over each cup", (0.0, 30.0))
    tool_offset: float = setting(NOMINAL_TOOL_OFFSET, "Metres from tool0 to the middle of the finger pads", (0.12, 0.3))
    tool_twist: float = setting(
        0.0, "Radians about tool0's z, from its y to the line along which the fingers close", (-3.2, 3.2)
    )
    keep_out: str = setting("", "Boxes in base_link, 'x_min y_min z_min x_max y_max z_max', separated by ';'")

    def __post_init__(self) -> None:
        super().__post_init__()
        boxes("keep_out", self.keep_out)
