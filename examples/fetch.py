"""Fetch me the X: a node that waits for an object, and works out where a hand would take it from above.

With `ortho run --frame base_link` running, and the category taught:

    python examples/fetch.py "coffee mug"
"""

import sys

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node

from ortho_recognition.action import Find
from ortho_recognition.msg import TableObject
from ortho_recognition.ros.conversions import pose_matrix, pose_message

OPENING = 0.085  # metres between the fingers
GRIP_DEPTH = 0.03  # metres below the object's top
CLEARANCE = 0.01  # metres above the surface


class Fetcher(Node):
    def __init__(self):
        super().__init__("fetcher", namespace="/ortho")
        self.finder = ActionClient(self, Find, "find")

    def find(self, category, timeout=10.0):
        if not self.finder.wait_for_server(timeout):
            sys.exit("no node offers the find action: is `ortho run` running?")
        goal = self.wait(self.finder.send_goal_async(Find.Goal(category=category, timeout=timeout)), timeout)
        return self.wait(goal.get_result_async(), 2 * timeout).result

    def wait(self, future, seconds):
        rclpy.spin_until_future_complete(self, future, timeout_sec=seconds)
        return future.result() or sys.exit("the find action does not answer")


def grasp_from_above(found):
    """The hand's z points down, and its fingers close along y, across the box's shorter side."""
    for obj in found.objects:
        if obj.state == TableObject.SEEN and not obj.problem and min(obj.size.x, obj.size.y) < OPENING:
            box = pose_matrix(obj.pose)
            along, up = box[:3, 0 if obj.size.y <= obj.size.x else 1], box[:3, 2]
            tip = box[:3, 3] + up * (obj.size.z / 2 - GRIP_DEPTH)
            for surface in (each for each in found.surfaces if each.id == obj.surface):
                tip += up * max(CLEARANCE - (tip - pose_matrix(surface.pose)[:3, 3]) @ up, 0)
            hand = np.eye(4)
            hand[:3] = np.column_stack([along, np.cross(along, up), -up, tip])
            return obj, PoseStamped(header=found.header, pose=pose_message(hand))
    sys.exit("it is in view, but too wide for the hand or not measured well enough")


if __name__ == "__main__":
    rclpy.init()
    found = Fetcher().find(sys.argv[1])
    if not found.success:
        sys.exit(found.message + ("; look from another side" if found.error == Find.Result.HIDDEN else ""))
    if found.guess:
        sys.exit(f"object {found.objects[0].id} may be it, but that is a guess: teach it before the arm moves")
    obj, grasp = grasp_from_above(found)
    at = grasp.pose.position  # hand `grasp` to your arm's planner here
    print(f"take object {obj.id} at {at.x:.3f} {at.y:.3f} {at.z:.3f} in {grasp.header.frame_id}")
