"""Pretrained networks and their cache."""
