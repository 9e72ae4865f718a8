"""What a user may set about the simulated world."""

from dataclasses import dataclass

from ortho_recognition.core.settings import Settings, setting


@dataclass(frozen=True)
class WorldSettings(Settings):
    seed: int = setting(0, "Varies the simulated objects, their places and the number of cups", (0, 2**31 - 1))
    headless: bool = setting(False, "Open no Gazebo window, even where there is a display")
