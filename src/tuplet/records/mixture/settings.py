"""The word mixture's constants. Their names are keys of model files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folds: int = 8  # a group is judged by what the other folds have taught
    rounds: int = 12  # of EM, for the first guess and again for the mixture
    smoothing: float = 4.0  # the weight of a prior, in observations

    # The first guess.
    bins: int = 20  # the quantiles that a numeric field is cut into
    guess_words: float = 0.3  # the number of credited words that gives a type even odds
    guess_nothing: float = 0.5  # the odds that a line describes no record

    # The mixture.
    anchor: float = 0.25  # while training, each link's prior is multiplied by the first guess to this power
    contexts: int = 50  # this many of the commonest words each give the next word a context of its own
    first_weight: float = 0.1  # a role's weight before any count, where the background's is 1
    shortlist: int = 6  # the number of records whose subsets are enumerated at once
    nesting: float = 0.01  # the factor for two records in a line, when one's values are all among the other's

    # Abstaining. See `abstaining.break_even_ratio`.
    null_contrast: float = 120.0  # the break-even likelihood ratio, before the null rate scales it down
    clear_contrast: float = 50.0  # if the median line's likelihood ratio is below this, the break-even one falls too
