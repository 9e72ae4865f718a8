"""From an object cloud to a feature vector."""
