uint64 id
string category
# UTC, ISO 8601.
string time
# The colour crop, or else the front view, as a PNG.
uint8[] picture
