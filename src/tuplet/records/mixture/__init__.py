"""The word mixture, which learns from the texts what their words mean.

**The model.** A record has *parts*: its type, each value, a copy of each value's spelling, and each number. A part
has a *slot*, which is a distribution over words, and a *role*, which is its place in the record. Then:

1. Each line takes a set A of its group's candidates. The prior on A has a factor for its size, and one for each
   record: by its class, a record is silent, or is described in one line, or is free to be described in any.
2. Each word of the line comes from the background or from a part of a record in A. If the word before gives context c,

       p(word | A) = (background(word) + Σ_parts weight(c, role) p(word | slot)) / (1 + Σ_parts weight(c, role))

So a second record raises a line's likelihood only by the words that the first does not predict. A line's *log ratio*
is its log-likelihood, less that under the background alone.

**The arrays.** They are all flat, and a comment "by x" says that one has an entry for each x. An array `x_starts` holds
where each run of x starts, and where the last one ends. `Corpus.layout` and `Parts` nest like this:

    group ─┬─ lines ─┬─ tokens: a word, and its value if it is a number
           │         └─ links: one for each candidate of the group
           └─ candidates ── record ── parts: a slot, a role, a value if it is a number, and a share

p(word | slot) is kept only for *cells*: the pairs of a slot and a word that meet in some group.

**Training** is EM. The E-step finds each line's posterior over sets, and adds up the expected `Counts`. The M-step
smooths those into `Parameters`. Groups are dealt into folds, and each is judged by the word counts of the other folds.

    settings.py     the constants
    slots.py        a record's parts, and the numbering of slots, roles and cells
    first_guess.py  a convex model, which says where EM starts
    inference.py    the E-step
    estimates.py    the M-step
    abstaining.py   the probability that a line describes any of its candidates
    model.py        `Mixture`, which is what is saved, and its use on a corpus
    training.py     the schedule of EM, and the held-out test of what it learnt
    pruning.py      removing what only one text has, before a model is kept
"""
