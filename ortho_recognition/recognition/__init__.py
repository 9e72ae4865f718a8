"""The recogniser, its models and its memory."""
