"""Alignment by the second paper's ranker."""
