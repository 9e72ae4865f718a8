TableObject object
# Pixels around it: x0, y0, x1, y1 and so on.
int32[] corners
# The pixels that are its own, as rectangles: left, top, width, height, and so on.
int32[] patches
