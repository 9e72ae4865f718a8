# One view of one object. It needs points, or else a crop and a mask.

# Set by a perception node. With 0, the object is answered and not kept.
uint32 id
string uuid
# This view is clearer than the object's earlier ones, which are dropped.
bool supersedes

# Metres: x, y, z and optionally rgb.
sensor_msgs/PointCloud2 points
# False where the size means nothing, as in CAD datasets.
bool metric true
# Against gravity, in the points' frame; zero if unknown.
geometry_msgs/Vector3 up
# The sensor's position in the points' frame, if known.
geometry_msgs/Point[<=1] origin

# An upright colour picture of at most 256 pixels a side, and its mono8 mask.
sensor_msgs/Image crop
sensor_msgs/Image mask
