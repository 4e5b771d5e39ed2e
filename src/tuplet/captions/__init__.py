"""From captions to tuples."""
