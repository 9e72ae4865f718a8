"""Readers of messages, bags, folders, point cloud files and datasets."""
