"""From feature vectors and their categories to answers."""
