"""Alignment by the second paper's method, which learns to rank a line's candidates above records drawn at random.

    score(line, record) = n-grams(line)ᵀ W keys(record) + wᵀ pair(line, record)

`estimators.CandidateRanker` does the learning. This package gives it its features, and turns its scores into links.

    features.py  keys(record) and pair(line, record). The built-in scorer has other features, in `matching/`.
    model.py     `RankerMethod`: choosing the vocabularies, fitting, and the paper's two decision rules
"""
