"""The word mixture's constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folds: int = 8  # a group is judged by what the other folds have taught
    rounds: int = 12  # of EM, for the first guess and again for the mixture
    smoothing: float = 4.0  # words that a slot must see before it trusts its own counts

    # The first guess.
    bins: int = 20  # of a numeric field
    guess_words: float = 0.3  # credited words that give even odds
    guess_nothing: float = 0.5  # the odds of no record

    # The mixture.
    anchor: float = 0.25  # the power of the first guess that stays in the prior while training
    contexts: int = 50  # the commonest words, each of which has its own say in what follows
    first_weight: float = 0.1  # of a role, against the background's 1
    shortlist: int = 6  # records whose subsets are enumerated at once
    nesting: float = 0.01  # the factor for two records in a line, when one's values are all among the other's

    # Abstaining.
    null_contrast: float = 120.0  # asked of a line, times the root of the share of lines that describe nothing
    clear_contrast: float = 50.0  # a median contrast below this lowers what is asked
