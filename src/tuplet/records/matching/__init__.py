"""Matching by what is known in advance: the shortlist, the features of a link, and the built-in scorer."""
