"""Find the camera among a bag's topics or a running system's."""

import re
from dataclasses import replace
from os.path import commonpath

from ortho_recognition.core.errors import InputError
from ortho_recognition.perception.settings import CameraSettings

CLOUD, IMAGE, COMPRESSED = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, TF = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"
ROLE_TYPES = {
    "points": (CLOUD,),
    "depth": (IMAGE, COMPRESSED),
    "color": (IMAGE, COMPRESSED),
    "camera_info": (CAMERA_INFO,),
    "color_info": (CAMERA_INFO,),
}
IMAGE_OF = {"camera_info": "depth", "color_info": "color"}

PRESETS = {
    "kinect": CameraSettings(depth="/kinect/depth/image_raw"),
    "kinect2": CameraSettings(depth="/kinect2/qhd/image_depth_rect", color="/kinect2/qhd/image_color_rect"),
    "azure_kinect": CameraSettings(depth="/depth_to_rgb/image_raw", color="/rgb/image_raw"),
    "realsense": CameraSettings(depth="/camera/camera/depth/image_rect_raw", color="/camera/camera/color/image_raw"),
    "orbbec": CameraSettings(depth="/camera/depth/image_raw", color="/camera/color/image_raw"),
    "oak": CameraSettings(depth="/oak/stereo/image_raw", color="/oak/rgb/image_raw"),
    "ros_gz": CameraSettings(depth="/rgbd_camera/depth_image", color="/rgbd_camera/image"),
}
REGISTERED = ("aligned_depth_to_color", "depth_to_rgb", "depth_registered", "qhd/image_depth")
DEPTH = ("depth", "stereo/image_raw")
NOT_COLOR = (*DEPTH, "/ir", "_ir", "infra", "mono", "confidence")


def roles(camera: CameraSettings) -> dict[str, str]:
    """The topic of each role that the settings fill."""
    return {role: topic for role in ROLE_TYPES if (topic := getattr(camera, role))}


def choose_topics(camera: CameraSettings, offered: dict[str, str]) -> CameraSettings:
    """Fill in what the settings leave open, from topic names and their types. Refuses to guess between cameras."""
    if camera.points:
        return camera
    if camera.depth:
        color_info = (camera.color_info or info_beside(camera.color)) if camera.color else ""
        return replace(camera, camera_info=camera.camera_info or info_beside(camera.depth), color_info=color_info)
    images = [topic for topic, kind in sorted(offered.items()) if kind in ROLE_TYPES["depth"]]
    # A raw topic comes with compressed twins under it.
    images = [topic for topic in images if topic.rpartition("/")[0] not in images]
    depths = [
        t
        for t in images
        if any(word in t for word in DEPTH)
        and "rgb_to_depth" not in t
        and (camera.camera_info or info_beside(t) in offered)
    ]
    depths = [topic for topic in depths if any(word in topic for word in REGISTERED)] or depths
    # Raw and rectified versions of one stream share their CameraInfo.
    depths = list({info_beside(topic): topic for topic in depths}.values())
    clouds = [topic for topic, kind in sorted(offered.items()) if kind == CLOUD]
    if len(depths) == 1:
        colors = [topic for topic in images if not any(word in topic for word in NOT_COLOR)]
        nearest = max(colors, key=lambda topic: _fitness_as_color(topic, depths[0]), default="")
        return choose_topics(replace(camera, depth=depths[0], color=camera.color or nearest), offered)
    clouds = [topic for topic in clouds if "registered" in topic] or clouds
    if not depths and len(clouds) == 1:
        return replace(camera, points=clouds[0], color="")
    if depths or clouds:
        raise InputError(f"there are several cameras; name one with --depth or --points: {', '.join(depths or clouds)}")
    raise InputError("there is no camera: no PointCloud2 topic, and no depth image with a CameraInfo beside it")


def _fitness_as_color(topic: str, depth: str) -> tuple[int, bool, bool, bool]:
    """The same camera's first; then not one of a stereo pair, nor a small preview."""
    shared = len(commonpath([f"/{topic}", f"/{depth}"]))
    return shared, "rgb" in topic or "color" in topic, "preview" not in topic, is_rectified(topic)


def describes_rectified(camera: CameraSettings, role: str) -> bool:
    """Whether this role is a CameraInfo whose image is rectified. Only a topic's name tells."""
    return role in IMAGE_OF and is_rectified(getattr(camera, IMAGE_OF[role]))


def is_rectified(topic: str) -> bool:
    return bool({"rect", "rectified"} & set(re.split("[/_]", topic)))


def info_beside(image: str) -> str:
    stream = image.removesuffix("/compressedDepth").removesuffix("/compressed")
    return stream.rpartition("/")[0] + "/camera_info" if "/" in stream else "camera_info"
