"""The serve_a_drink world in Gazebo, and its referee."""
