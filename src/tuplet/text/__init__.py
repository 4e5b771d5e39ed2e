"""Words, sentences and lemmas."""
