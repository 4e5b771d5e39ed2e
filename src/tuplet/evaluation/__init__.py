"""Scores against gold: of photos' tuples, extracted tuples, alignments and parses."""
