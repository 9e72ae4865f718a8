"""What the robot was shown and told, in one SQLite file."""
