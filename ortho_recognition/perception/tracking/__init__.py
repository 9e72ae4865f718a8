"""Keep each object's id from frame to frame."""
