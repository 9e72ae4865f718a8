"""Protocols, baselines, benchmarks and their reports."""
