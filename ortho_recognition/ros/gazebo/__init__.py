"""The node that offers Gazebo as a real robot, and a refereed episode."""
