# The camera frame's stamp, and the frame of the poses.
std_msgs/Header header
TableObject[] objects
# Objects whose place is blocked from view, as they were last seen. One that is in neither list is gone or out of view.
TableObject[] hidden
# What the objects of both lists stand on. Without any, the empty surface that the camera looks at.
Surface[] surfaces

# Why there can be no objects, such as a silent camera or no table; else empty.
string problem
# What makes the results worse without stopping them, such as missing colour or a silent recognition node.
string[] warnings
