"""A camera's messages, to and from arrays. No ROS is needed."""
