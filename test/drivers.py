"""What cameras' drivers publish, under their own topics and frames. As a script, it is a live RealSense."""

import time
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from helpers import body, kinect

from ortho_recognition.io.messages import builders
from ortho_recognition.simulation import realsense
from ortho_recognition.simulation.scenes import room

REALSENSE_TOPICS = {
    "color_info": "/camera/camera/color/camera_info",
    "color": "/camera/camera/color/image_raw",
    "camera_info": "/camera/camera/depth/camera_info",
    "depth": "/camera/camera/depth/image_rect_raw",
}
AZURE_DISTORTION = np.array([3.13, 2.32, 8e-5, -5e-5, 0.13, 3.46, 3.35, 0.66])


@cache
def realsense_images():
    """A red mug, a green can and a blue box, from left to right."""
    colors = {"mug": (220, 20, 20), "can": (20, 220, 20), "box": (20, 20, 220)}
    bodies = [body(kind, 0.22 * (i - 1), color=color) for i, (kind, color) in enumerate(colors.items())]
    rng = np.random.default_rng(0)
    return realsense.shoot([*bodies, *room(rng)], kinect(distance=0.8).pose, rng)


def realsense_entries(frames=1):
    """As realsense-ros with no arguments: the two streams are not even synchronised."""
    yield 4.9, "/tf_static", realsense.static_transforms()
    for number in range(frames):
        for delay, roles in ((0, ("camera_info", "depth")), (0.01, ("color_info", "color"))):
            messages = realsense_images().messages(stamp := 5 + number / 30 + delay)
            yield from ((stamp, REALSENSE_TOPICS[role], messages[role]) for role in roles)


def through_a_lens(image, info, distortion, model):
    """The raw image, and its CameraInfo."""
    K, (height, width) = info.k.reshape(3, 3), image.shape[:2]
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32).reshape(-1, 1, 2)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    places = undistort(pixels, K, distortion, P=K).reshape(height, width, 2)
    return cv2.remap(image, places, None, cv2.INTER_NEAREST), replace(info, d=distortion, distortion_model=model)


def be_a_realsense(node):
    """Publishes on the driver's own topics, four times a second."""
    from tf2_msgs.msg import TFMessage

    from ortho_recognition.ros.callbacks import every
    from ortho_recognition.ros.perception.camera_input import MESSAGE_TYPES
    from ortho_recognition.ros.qos import latched

    def send(publisher, message):
        publisher.publish(bytes(builders.typestore().serialize_cdr(message, message.__msgtype__)))

    def send_frame():
        for role, message in realsense_images().messages(time.time()).items():
            send(publishers[role], message)

    send(node.create_publisher(TFMessage, "/tf_static", latched()), realsense.static_transforms())
    publishers = {
        role: node.create_publisher(MESSAGE_TYPES[message.__msgtype__], REALSENSE_TOPICS[role], 2)
        for role, message in realsense_images().messages(0).items()
    }
    every(node, 0.25, send_frame)


if __name__ == "__main__":
    import rclpy

    rclpy.init()
    be_a_realsense(driver := rclpy.create_node("camera"))
    print("streaming", flush=True)
    rclpy.spin(driver)
