# A level surface, such as a table top, a shelf or the floor of a bin. It keeps its id while it stays in place.
uint32 id
# In the middle of the outline, with z up. Metres.
geometry_msgs/Pose pose
# The convex outline of the part in view, anticlockwise, in the frame of `pose`, so that z is 0.
geometry_msgs/Polygon outline
bool floor
