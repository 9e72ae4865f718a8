"""Settings that only the nodes have. Light to import, since the command line's help needs them."""

from dataclasses import dataclass

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings, setting
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.perception.settings import CameraSettings, SceneSettings
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.simulation.gazebo.settings import WorldSettings

NAMESPACE = "/ortho"


@dataclass(frozen=True)
class PerceptionSettings(Settings):
    recognizer: str = setting("recognize", "The recognition service, which may be another namespace's")
    reliability: str = setting(
        "auto", "QoS towards the camera; auto matches its offer", choices=("auto", "reliable", "best_effort")
    )
    camera_timeout: float = setting(2.0, "Seconds without a frame after which objects count as gone", (0.1, 600.0))
    object_frames: bool = setting(False, "Broadcast a TF frame, object_ID, for each object")
    collision_topic: str = setting("collision_object", "For collision objects; MoveIt listens on /collision_object")
    paused: bool = setting(False, "Ignore the camera")


@dataclass(frozen=True)
class ReplaySettings(Settings):
    loop: bool = setting(False, "Start the recording again at its end, rather than hold its last frame")
    speed: float = setting(
        1.0, "Times the recording's own pace; a depth folder's is 10 frames a second", (0.001, 100.0)
    )
    hold: bool = setting(False, "Start the recording paused, on its first frame")


@dataclass(frozen=True)
class WebSettings(Settings):
    address: str = setting("127.0.0.1", "Where the teacher's page listens; any but loopback needs a token")
    port: int = setting(8642, "The page's port; if it is taken, or 0, a free one is used", (0, 65535))


NODE_GROUPS = {
    "perception": (CameraSettings, SceneSettings, PerceptionSettings),
    "recognition": (MemorySettings, ModelSettings),
    "replay": (ReplaySettings,),
    "web": (WebSettings,),
    "serve_a_drink": (DrinkSettings, DriverSettings),
    "gazebo": (WorldSettings,),
}


def checked_timeout(seconds: float) -> float:
    """Of a search, which may be infinite."""
    if not seconds >= 0:
        raise InputError(f"the timeout must be 0 or more seconds, not {seconds:g}")
    return float(seconds)
