"""The node that serves the teacher's page."""
