uint64 id
string category
# When it was taught, in UTC and ISO 8601.
string time
# The colour crop, or else the front view, as a PNG. Empty if the stored view is damaged.
uint8[] picture
# camera, photo, mesh, file or library; empty where an old memory did not record it.
string source
# The object is NOT of this category.
bool rejection
