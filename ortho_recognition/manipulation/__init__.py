"""serve_a_drink for a UR5e with a Robotiq 2F-85. Metres and radians, in the arm's base_link, z up."""
