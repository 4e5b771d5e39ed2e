"""From photos to tuples."""
