"""From a line alone, with no candidates, to its most probable records. It learns from the aligner's own links.

    P(record | line) = P(type | line) × P(values | type, line)

The type, and each categorical field, has one softmax over the line's n-grams. A field's is shared by all types, so a
name is learnt once. Each type then has a chain over its own fields, which starts from those scores and learns which
values go together. A numeric field is copied from the line, by the word that precedes the number.

    examples.py  the links that it learns from
    model.py     `Parser`, and its search for the k best records
    training.py  fitting the softmaxes and the chains, and finding which numbers to copy
    phrases.py   the phrases that point to each value, for people to read
"""
