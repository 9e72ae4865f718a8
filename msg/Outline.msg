TableObject object
# Pixels around it: x0, y0, x1, y1 and so on.
int32[] corners
