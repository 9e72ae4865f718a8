"""From a camera frame to tracked objects on a table."""
