"""One ordered, bounded map."""
