"""The recognition node."""
