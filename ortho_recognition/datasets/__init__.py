"""Labelled objects in folders: reading, encoding, importing and exporting them."""
