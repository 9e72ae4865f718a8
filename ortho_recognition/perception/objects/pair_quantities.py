"""The names and meanings of the merge model's inputs, in their order.

A quantity marked *soft* is a length that is linear over a few millimetres and logarithmic beyond. The first region of
a pair is the larger. Changing anything here calls for `ortho train segmenter`.
"""

from typing import NamedTuple


class Shape(NamedTuple):
    """One region, or the union of two."""

    log_area: float
    length: float  # soft; this and the next two are standard deviations along the principal axes
    breadth: float
    thickness: float
    curving: float  # the spread of the normals along their first principal axis
    double_curving: float  # and along their second
    facing_up: float  # the mean upward part of the normals
    levelness: float  # and its mean square
    top: float  # metres over the table
    bottom: float  # soft
    narrowest: float  # metres across the footprint
    widest: float
    axis_error: float  # soft; by how much the normals miss the best axis of revolution
    bulge: float  # soft; positive where the surface faces away from that axis, and negative inside a cup
    color_spread: float
    height: float  # of the centroid, in metres
    depth: float  # metres from the camera


class Relation(NamedTuple):
    """How two regions lie to each other."""

    distance: float  # soft; between the centroids
    second_over_first: float  # soft; how far the second's centroid lies in front of the first's surface
    first_over_second: float
    concavity: float  # the sum of those two, over the distance
    normal_agreement: float  # cosine
    squareness: float  # 1 where both could be faces of one upright box
    footprint_gap: float  # soft; negative where they overlap
    first_growth: float  # soft; how much the union's footprint exceeds the first's
    second_growth: float
    flush: float  # the share of directions in which both footprints end together
    top_difference: float  # soft, as are the next six
    bottom_difference: float
    second_above_first: float  # from the first's top up to the second's bottom
    first_above_second: float
    axis_distance: float
    second_off_first_axis: float
    first_off_second_axis: float
    lightness_difference: float
    hue_difference: float
    top_mismatch: float  # soft; top_difference without its sign


class Seam(NamedTuple):
    """Where two regions meet in the image. Its length is counted in pairs of neighbouring cells."""

    log_length: float
    log_touching: float  # of the pairs that also touch in space
    touching_share: float
    gap: float  # the mean logarithm of the step between the cells
    bend: float  # between the normals; this and the next three are means over the touching pairs
    convexity: float
    concavity: float
    step: float  # along the normals
    color_contrast: float
    height: float  # metres over the table
    first_in_front: float  # from -1 to 1
    length_for_size: float  # over the side of the smaller region
    share_of_outline: float  # of the smaller region's
    has_color: float
    table_between: float  # how much of the table shows between regions that do not touch


# A row holds the first region's Shape, the second's, their union's, then the Relation and the Seam.
SHAPE_FEATURES = len(Shape._fields)
RELATION_START = 3 * SHAPE_FEATURES
SEAM_START = RELATION_START + len(Relation._fields)
FEATURES = SEAM_START + len(Seam._fields)
