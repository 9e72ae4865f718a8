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
# The id of the Surface that it stands on; 0 if none is known, as may be with another segmenter's masks.
uint32 surface

uint8 SEEN=0
# Its place is blocked from view, and the rest is as it was last seen.
uint8 HIDDEN=1
# In view, but only to the colour camera: see `estimated`, which stays true while such an object is hidden.
uint8 ESTIMATED=2
uint8 state

# Why it can be neither taught nor grasped; empty if it can.
string problem
