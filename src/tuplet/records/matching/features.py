"""The pair features: what spelling, numbers and rarity say about a link, which pairs a line with a record.

To add one:

1. Write a function below, and mark it `@speaks_for` or `@speaks_against`. It takes a `Comparison`, whose docstring
   says what there is to work with, and returns one number for each link. The function's name is the feature's.
2. Train the built-in scorer again, with `python -m recipes.scorer`. Until then it refuses to load.

No feature may know a word, a field or a domain. Saved aligners refer to features by name, so add a new one rather than
rename, remove or redefine an old one.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.counting import top_two
from tuplet.records.batch import Batch
from tuplet.records.matching.blocks import Block, blocks
from tuplet.records.matching.comparison import TINY, WHOLE, BatchGrams, Comparison
from tuplet.records.matching.spelling import Channel, Frequencies
from tuplet.text.terms import Term

Formula = Callable[[Comparison], Floats]


class Feature(NamedTuple):
    formula: Formula
    is_against: bool  # whether a higher value makes a link less likely. The scorer is monotone in every feature.


FEATURES: dict[str, Feature] = {}  # by name, in the order of this file


def speaks_for(formula: Formula) -> Formula:
    """Add a feature whose higher values make a link likelier."""
    FEATURES[formula.__name__] = Feature(formula, is_against=False)
    return formula


def speaks_against(formula: Formula) -> Formula:
    """Add a feature whose higher values make a link less likely."""
    FEATURES[formula.__name__] = Feature(formula, is_against=True)
    return formula


class LinkFeatures:
    """The features of a batch's links. `frequencies` says how common each word is among the lines."""

    def __init__(self, batch: Batch, frequencies: Frequencies) -> None:
        self._batch = batch
        self._grams = BatchGrams(batch, frequencies)

    def __call__(self) -> Iterator[dict[str, Floats]]:
        """Every feature by name, for one block of links after another."""
        return map(self._of_block, blocks(self._batch))

    def evidence(self, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms of its line that have at least half of their grams in its record."""
        batch = self._batch
        lines = batch.line_numbers[batch.link_lines[links]].tolist()
        records = batch.link_records[links].tolist()
        return {
            link: self._grams.shared_terms(line, record)
            for link, line, record in zip(links.tolist(), lines, records, strict=True)
        }

    def _of_block(self, block: Block) -> dict[str, Floats]:
        pairs = Comparison(self._grams, block)
        for name, feature in FEATURES.items():
            pairs.features[name] = feature.formula(pairs)
        return {name: values.astype(np.float32) for name, values in pairs.features.items()}


# How much of the line and of the record is matched, gram by gram


@speaks_for
def cosine(pairs: Comparison) -> Floats:
    """The cosine of the line's and the record's weighted grams."""
    grams = pairs.grams
    product = grams.sum_matches(grams.line_hits * grams.record_weights[grams.matches.piece_entries])
    return product / np.sqrt(grams.sum_line(grams.line_weights**2) * grams.sum_record(grams.record_weights**2))


@speaks_for
def record_coverage(pairs: Comparison) -> Floats:
    """The share of the record's weight that the line has."""
    return pairs.grams.record_coverage


@speaks_for
def line_coverage(pairs: Comparison) -> Floats:
    """The share of the line's weight that the record has."""
    grams = pairs.grams
    return grams.sum_matches(grams.line_hits) / grams.sum_line(grams.line_weights)


@speaks_for
def evidence(pairs: Comparison) -> Floats:
    """The total weight of the shared grams, where rare ones weigh most."""
    return pairs.grams.total_evidence


@speaks_for
def distinctive(pairs: Comparison) -> Floats:
    """The evidence, with each gram's divided among the candidates that have it."""
    grams = pairs.grams
    return grams.sum_matches(grams.evidence * grams.match_exclusivity)


@speaks_for
def numbers(pairs: Comparison) -> Floats:
    """How many numbers are shared. One that other candidates have too counts for less."""
    grams = pairs.grams
    return grams.sum_matches(grams.once * grams.match_is_number * np.sqrt(grams.match_exclusivity))


@speaks_for
def number_evidence(pairs: Comparison) -> Floats:
    """The part of `distinctive` that comes from numbers."""
    grams = pairs.grams
    return grams.sum_matches(grams.evidence * grams.match_exclusivity * grams.match_is_number)


@speaks_for
def line_numbers(pairs: Comparison) -> Floats:
    """The share of the line's numbers that the record has, by weight."""
    grams = pairs.grams
    matched = grams.sum_matches(grams.line_hits * grams.match_is_number)
    return matched / grams.sum_line(grams.line_weights * grams.line_is_number)


@speaks_for
def rounded(pairs: Comparison) -> Floats:
    """The weight of the record's numbers that the line has in a rounded form."""
    grams = pairs.grams
    weights = grams.pieces.data[grams.matches.piece_entries]
    return grams.sum_matches((grams.match_channels == Channel.ROUNDED) * weights * grams.match_exclusivity)


@speaks_for
def names(pairs: Comparison) -> Floats:
    """The weight of the names of the record's numeric fields that the line has."""
    grams = pairs.grams
    weights = grams.rare_weights[grams.matches.piece_entries]
    return grams.sum_matches((grams.match_channels == Channel.NAME) * weights * grams.match_exclusivity)


@speaks_against
def missing(pairs: Comparison) -> Floats:
    """The weight of the record that the line lacks."""
    return (1 - pairs.grams.record_coverage) * pairs.grams.record_total


@speaks_against
def numbers_missing(pairs: Comparison) -> Floats:
    """How many of the record's numbers the line lacks, counted as in `numbers`."""
    grams = pairs.grams
    in_record = grams.sum_record(grams.is_number * grams.is_content * np.sqrt(grams.exclusivity))
    return in_record - pairs.features["numbers"]


# Which of the record's values the line names


@speaks_for
def best_value(pairs: Comparison) -> Floats:
    """The coverage of the best covered value."""
    pieces = pairs.pieces
    touched = np.flatnonzero(pieces.coverage * pieces.is_value)
    best = np.zeros(pairs.block.n_links)
    np.maximum.at(best, pieces.links[touched], pieces.coverage[touched])
    return best


@speaks_for
def mean_value(pairs: Comparison) -> Floats:
    """The mean coverage of the values."""
    pieces = pairs.pieces
    return pieces.sum(pieces.coverage * pieces.is_value) / pieces.n_values


@speaks_for
def whole_values(pairs: Comparison) -> Floats:
    """How many values the line names in full."""
    return pairs.pieces.sum(pairs.pieces.wholeness)


@speaks_for
def whole_share(pairs: Comparison) -> Floats:
    """The share of the values that the line names in full."""
    return pairs.features["whole_values"] / pairs.pieces.n_values


@speaks_for
def whole_rare(pairs: Comparison) -> Floats:
    """`whole_values`, with each value divided among the candidates that have it."""
    pieces = pairs.pieces
    return pieces.sum(pieces.wholeness * pieces.exclusivity)


@speaks_for
def whole_evidence(pairs: Comparison) -> Floats:
    """The distinctive weight of the values that the line names in full."""
    grams, pieces = pairs.grams, pairs.pieces
    return pieces.sum(pieces.wholeness * pieces.sum_grams(grams.rare_weights * grams.exclusivity))


@speaks_against
def values_missing(pairs: Comparison) -> Floats:
    """How many values the line lacks. One that other candidates have too counts for less."""
    pieces = pairs.pieces
    return pieces.sum(pieces.is_value * (1 - pieces.coverage) * pieces.exclusivity)


@speaks_against
def contradicted(pairs: Comparison) -> Floats:
    """How many values the line lacks while it names another candidate's value of the same field."""
    block, pieces = pairs.block, pairs.pieces
    line_and_field = block.link_lines[pieces.links].astype(np.int64) << 32 | pieces.fields
    field_is_named = np.isin(line_and_field, line_and_field[pieces.wholeness > 0.5])
    return pieces.sum(field_is_named & (pieces.coverage < WHOLE))


@speaks_for
def type_coverage(pairs: Comparison) -> Floats:
    """The share of the record's type that the line spells."""
    pieces = pairs.pieces
    return pieces.sum(pieces.coverage * (pieces.channels == Channel.TYPE))


# Explaining away: what is left when each gram of the line goes to the strongest candidate that has it


@speaks_for
def owned(pairs: Comparison) -> Floats:
    """The evidence of the grams that no stronger candidate has."""
    grams = pairs.grams
    return grams.sum_matches(grams.evidence * grams.is_owned)


@speaks_for
def owned_share(pairs: Comparison) -> Floats:
    """The share of the evidence that is owned."""
    return pairs.features["owned"] / (pairs.features["evidence"] + TINY)


@speaks_for
def owned_coverage(pairs: Comparison) -> Floats:
    """The share of the record's weight that the owned grams cover."""
    grams = pairs.grams
    return grams.sum_matches(grams.record_hits * grams.is_owned) / grams.record_total


@speaks_for
def strength_ratio(pairs: Comparison) -> Floats:
    """The candidate's strength, over that of the line's strongest."""
    return _ratio_to_best(pairs, pairs.grams.strength)


# Word order


@speaks_for
def bigrams(pairs: Comparison) -> Floats:
    """How many pairs of neighbouring terms are shared, each divided among the candidates that have it."""
    joined = pairs.bigrams
    return joined.sum_matches((joined.is_content / joined.n_holders)[joined.matches.piece_entries])


@speaks_for
def bigram_coverage(pairs: Comparison) -> Floats:
    """The share of the record's bigrams that the line has. It is ½ for a record that has none."""
    joined = pairs.bigrams
    matched = joined.sum_matches(joined.is_content[joined.matches.piece_entries])
    in_record = pairs.block.sum_by_link(joined.pieces, joined.is_content)
    return (matched + 0.25) / (in_record + 0.5)


# How the link compares with the others of its line


@speaks_for
def cosine_lead(pairs: Comparison) -> Floats:
    return _lead_over_rivals(pairs, pairs.features["cosine"])


@speaks_for
def record_coverage_lead(pairs: Comparison) -> Floats:
    return _lead_over_rivals(pairs, pairs.features["record_coverage"])


@speaks_for
def evidence_lead(pairs: Comparison) -> Floats:
    return _lead_over_rivals(pairs, pairs.features["evidence"])


@speaks_for
def distinctive_lead(pairs: Comparison) -> Floats:
    return _lead_over_rivals(pairs, pairs.features["distinctive"])


@speaks_for
def cosine_ratio(pairs: Comparison) -> Floats:
    return _ratio_to_best(pairs, pairs.features["cosine"])


@speaks_for
def evidence_ratio(pairs: Comparison) -> Floats:
    return _ratio_to_best(pairs, pairs.features["evidence"])


@speaks_for
def standing(pairs: Comparison) -> Floats:
    """The z-score of the link's cosine among those of its line."""
    cosines = pairs.features["cosine"]
    excess = cosines - _line_mean(pairs, cosines)
    deviation = np.sqrt(_line_mean(pairs, excess**2))
    return excess / (deviation + 1e-3)


@speaks_against
def candidates(pairs: Comparison) -> Floats:
    """How many candidates the line has."""
    return np.diff(pairs.block.link_starts)[pairs.block.link_lines]


def _lead_over_rivals(pairs: Comparison, scores: Floats) -> Floats:
    """Each link's score, less the best among the other links of its line. No score may be negative."""
    best, second = top_two(scores, pairs.block.link_lines)
    return scores - np.where(scores >= best, second, best)


def _ratio_to_best(pairs: Comparison, scores: Floats) -> Floats:
    """Each link's score, over the best of its line. No score may be negative."""
    best, _ = top_two(scores, pairs.block.link_lines)
    return scores / np.maximum(best, TINY)


def _line_mean(pairs: Comparison, scores: Floats) -> Floats:
    """For each link, the mean score of its line's links."""
    lines = pairs.block.link_lines
    return np.bincount(lines, scores)[lines] / np.diff(pairs.block.link_starts)[lines]
