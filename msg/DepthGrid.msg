# What the camera saw, holes included, from which a planner can tell free space from unseen space.
# The camera frame's stamp, and the frame of the poses.
std_msgs/Header header
# 32FC1, in metres along the optical axis. 0 is a miss.
sensor_msgs/Image depth
# The depth's intrinsics, row by row.
float64[9] k
# Of the camera's optical frame.
geometry_msgs/Pose camera
