"""Everyday names for objects that nobody taught, and objects for free words."""
