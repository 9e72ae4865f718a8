"""What the task needs of an arm, a gripper and a camera."""

from collections.abc import Callable
from typing import Protocol

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.manipulation.drink.survey import Sight


class CancelledError(RefusalError):
    """The user asked for a stop."""


class InterruptionError(RefusalError):
    """The camera gave a reason to stop, which may pass."""


class Robot(Protocol):
    """Each call blocks, and raises RefusalError on a fault. Times are seconds on the camera's clock."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def joints(self) -> Array: ...

    def joints_at(self, time: float) -> Array: ...

    def knuckle(self) -> float: ...

    def follow(self, trajectory: Trajectory, check: Callable[[], None]) -> None:
        """Calls `check` all along the way. If that raises, the arm is stopped before the error is passed on."""

    def grip(self, knuckle: float) -> None:
        """The fingers may be on their way still when this returns."""


class Camera(Protocol):
    def look(self) -> Sight:
        """Waits for the next frame. Raises RefusalError if none comes."""

    def latest(self) -> DepthView | None:
        """The newest frame, without waiting."""
