# The camera frame's stamp, and the frame of the poses.
std_msgs/Header header
TableObject[] objects
# Objects whose place is blocked from view, as they were last seen. One that is in neither list is gone or out of view.
TableObject[] hidden

# Why there can be no objects, such as a silent camera or no table; else empty.
string problem
