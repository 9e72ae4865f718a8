"""From lessons' features to an answer."""
