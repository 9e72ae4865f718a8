"""The teacher's page. It reaches the robot only through the ROS services that every other client uses."""
