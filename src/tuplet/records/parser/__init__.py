"""From a sentence alone to its most probable records."""
