"""What a model learnt, and from what."""
