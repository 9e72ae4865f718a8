# One physical object. Its id is never given to another.
uint32 id

# Empty means unknown.
string category
# The probability that the likeliest category is right.
float32 confidence

# The centre of an upright box, z up, that allows for the object's unseen back. Metres.
geometry_msgs/Pose pose
geometry_msgs/Vector3 size
# The box is centred on an upright axis of revolution, and size.y is the diameter.
bool round
# Depth missed the object, which is clear, black or flat. The box is inferred from its outline and errs on the large side.
bool estimated
# The standard deviation of the centre along the box's own axes. Metres.
geometry_msgs/Vector3 deviation

# Why it can be neither taught nor grasped; empty if it can.
string problem
