"""The default aligner's constants. `benchmarks/alignment.py constants` halves and doubles each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folds: int = 8  # a scenario is judged by what the other folds have taught
    smoothing: float = 5.0  # words that a slot must see before it trusts its own counts

    # The first guess.
    guess_rounds: int = 20
    guess_penalty: float = 0.2  # how much more than chance a slot must raise a word's rate
    bins: int = 16  # of a numeric field
    guess_words: float = 0.15  # credited words that give even odds,
    guess_share: float = 0.15  # plus this share of the line's best type's
    guess_power: float = 2.0
    alike: float = 0.7

    # The mixture.
    seeded_rounds: int = 3  # with the links held at the first guess
    rounds: int = 14
    untyped_rounds: int = 2  # before a type may have its own rate of mention
    anchor: float = 0.25  # the power of the first guess that stays in the prior while training
    contexts: int = 50  # the commonest words, each of which has its own say in what follows
    first_weight: float = 0.1  # of a role, against the background's 1
    shortlist: int = 6  # records per line, whose subsets are enumerated

    # Deciding.
    chatter: float = 10.0
    clear_contrast: float = 40.0
    threshold: float = 0.5
