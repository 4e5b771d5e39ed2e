"""Scores against gold tuples."""
