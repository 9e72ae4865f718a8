"""The UR5e and its gripper. Nothing here knows of bottles."""
