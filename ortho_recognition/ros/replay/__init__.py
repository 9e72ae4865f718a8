"""Play frames onto topics: the replay node, and the live benchmark."""
