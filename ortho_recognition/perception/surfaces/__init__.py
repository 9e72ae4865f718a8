"""Find what objects stand on."""
