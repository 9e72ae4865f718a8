"""Plan and carry out the pouring of a drink."""
