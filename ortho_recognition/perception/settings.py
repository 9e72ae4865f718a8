"""What a user may set about perception."""

from dataclasses import dataclass

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings, boxes, setting


@dataclass(frozen=True)
class CameraSettings(Settings):
    points: str = setting("", "PointCloud2 topic")
    depth: str = setting("", "Depth image topic, instead of points")
    color: str = setting("", "Colour image topic")
    camera_info: str = setting("", "CameraInfo topic; by default the one beside the depth topic")
    color_info: str = setting("", "The colour's CameraInfo topic; by default the one beside the colour topic")
    metres_per_unit: float = setting(0.0, "Scale of depth or points; 0 follows their encoding", (0.0, 1000.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.points and (self.depth or self.color):
            raise InputError("give either points, or depth with an optional color, not both")


@dataclass(frozen=True)
class SceneSettings(Settings):
    frame: str = setting("", "TF frame, z up, in which to give poses; by default the camera's own")
    workspace: str = setting("", "Limits in metres, 'x_min y_min z_min x_max y_max z_max'; by default none")
    workspace_frame: str = setting("", "TF frame of the workspace; by default that of the poses")
    floor: bool = setting(False, "Give the objects on the floor even when a raised surface holds some")
    segmenter: str = setting("", "A function from a frame to its label image, as package.module:name; by default ours")
    weights: str = setting("", "Folder of trained files; a segmenter.safetensors there replaces the shipped one")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.limits()

    def limits(self) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        given = boxes("workspace", self.workspace)
        if len(given) > 1:
            raise InputError("workspace must be one box")
        return given[0] if given else None
