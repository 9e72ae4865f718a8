# The camera frame's stamp, and the frame of the poses.
std_msgs/Header header
TableObject[] objects

# Why there can be no objects, such as a silent camera or no table; else empty.
string problem
