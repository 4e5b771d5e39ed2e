"""The default aligner's constants. `benchmarks/alignment.py constants` halves and doubles each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folds: int = 8  # a scenario is judged by what the other folds have taught
    smoothing: float = 4.0  # words that a slot must see before it trusts its own counts

    # The first guess.
    guess_rounds: int = 20
    guess_penalty: float = 0.3  # how much more than chance a slot must raise a word's rate
    rare: float = 100.0  # a word seen this often has half a sighting taken off each count
    bins: int = 20  # of a numeric field
    guess_words: float = 0.15  # credited words that give even odds,
    guess_share: float = 0.15  # plus this share of those of the line's best type
    guess_power: float = 2.0  # from that ratio to odds
    guess_nothing: float = 0.5  # the odds of no record
    alike: float = 2.0  # the weight of lines like this one, against its own 1

    # The mixture.
    seeded_rounds: int = 2  # with the links held at the first guess
    rounds: int = 12
    untyped_rounds: int = 6  # before a type may have its own rate of mention, and a size of set its own factor
    anchor: float = 0.25  # the power of the first guess that stays in the prior while training
    contexts: int = 50  # the commonest words, each of which has its own say in what follows
    first_weight: float = 0.1  # of a role, against the background's 1
    shortlist: int = 6  # records per line, whose subsets are enumerated

    # Abstaining.
    chatter: float = 120.0  # the contrast asked of a line, over the root of the share of lines that describe nothing
    clear_contrast: float = 50.0  # a median contrast below this lowers what is asked
