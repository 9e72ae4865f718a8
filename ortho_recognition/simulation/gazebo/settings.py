"""What a user may set about the simulated world."""

from dataclasses import dataclass

from ortho_recognition.core.settings import Settings, setting


@dataclass(frozen=True)
class WorldSettings(Settings):
    seed: int = setting(0, "Varies the simulated objects, their places and the number of cups", (0, 2**31 - 1))
    hard: bool = setting(False, "A crowded table, a miscalibrated stereo camera, and a slow arm and gripper")
    camera_rate: int = setting(2, "The simulated camera's frames a second; more slow the simulation down", (1, 30))
    headless: bool = setting(False, "Open no Gazebo window, even where there is a display")
