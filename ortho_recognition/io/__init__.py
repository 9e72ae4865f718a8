"""Frames and objects from outside the program."""
