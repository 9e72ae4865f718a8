"""Bags, depth folders and cloud files that stand in for a camera."""
