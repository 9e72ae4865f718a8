"""The serve_a_drink node, and its client."""
