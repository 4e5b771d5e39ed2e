"""Matching by what is known in advance: how a line and a record are spelt. Nothing here learns from the user's data.

A record is taken apart into *pieces*: its type, each value, and a few derived ones. A line or a piece is a bag of
*terms*, and a term is a bag of *grams*: a word's runs of four characters, a number's magnitude, or a code's parts.

    spelling.py    lines and pieces as sparse matrices of terms, and terms as a matrix of grams
    shortlist.py   an inverted index, which gives a line a few candidates out of a long list
    blocks.py      a few groups at a time, and the join of their lines' grams with their pieces'
    comparison.py  the weights of those matches, which the features are made of
    features.py    the pair features, one function each. **Add a feature here.**
    scorer.py      the built-in trees, which turn a link's features into its logit
"""
