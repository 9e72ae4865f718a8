"""An object's own frame, and its orthographic views."""
