"""Start the nodes, from `ortho run` or from a launch file."""
