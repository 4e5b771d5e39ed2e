"""What spelling, numbers and rarity say about each link. No feature knows a word, a field or a domain.

A gram's *rarity* is its surprise among all lines, and its *share* is one over the number of the group's candidates that
have it. A record *speaks* through its type and values; its fields' names and rounded numbers only add evidence.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread
from tuplet.core.counting import top_two
from tuplet.records.batch import Batch
from tuplet.records.matching.blocks import Block, blocks
from tuplet.records.matching.spelling import Channel, Frequencies, entry_rows, holders, term_grams
from tuplet.records.numbering import Index
from tuplet.text.terms import Term

_WHOLE = 0.75  # the coverage from which a value counts as said
_TINY = 1e-6

Features = dict[str, Floats]


class LinkFeatures:
    """Called, it gives the features of a batch's links, a few groups at a time."""

    def __init__(self, batch: Batch, frequencies: Frequencies) -> None:
        self.batch = batch
        spelling = batch.spelling
        self.vocabulary = Index(spelling.vocabulary)
        counted = np.array([self.vocabulary[word] for word in frequencies.words], dtype=np.int64)
        has_new_words = len(self.vocabulary) > len(spelling.vocabulary)
        self.term_grams, self.is_number = term_grams(list(self.vocabulary)) if has_new_words else spelling.grams
        counts = np.bincount(counted, frequencies.counts, len(self.vocabulary))
        total = frequencies.lines
        if batch.shortlisted.any():  # a shortlist's records are too alike to show what is rare in their table
            counts[: len(spelling.vocabulary)] += holders(spelling.record_terms)
            total += len(batch.facts)
        self.rarity = _rarity(counts @ self.term_grams.sign(), total)

        own_grams = self.term_grams[: len(spelling.vocabulary)]
        self.line_grams = _canonical(spelling.line_terms @ own_grams)
        self.line_repeats = _canonical(spelling.line_terms @ own_grams.sign()).data
        self.piece_grams = _canonical(spelling.piece_terms @ own_grams)
        self.line_pairs, self.piece_pairs = _bigrams(spelling.line_terms, spelling.piece_terms)

    def __call__(self) -> Iterator[Features]:
        for block in blocks(self.batch):
            grams = _Grams(self, block)
            features = grams.overlaps() | grams.whole_values()
            features |= grams.ownership(features) | self._bigram_features(block)
            features |= _against_rivals(features, block)
            yield {name: values.astype(np.float32) for name, values in features.items()}

    def _bigram_features(self, block: Block) -> Features:
        pieces = self.piece_pairs[block.piece_rows].tocsc()
        matches, holder_counts = block.join(self.line_pairs[block.line_numbers], pieces)
        spoken = block.channels[pieces.indices] <= Channel.TYPE
        matched = np.bincount(matches.links, spoken[matches.piece_entries], block.n_links)
        return {
            "bigrams": np.bincount(matches.links, (spoken / holder_counts)[matches.piece_entries], block.n_links),
            "bigram_coverage": (matched + 0.25) / (block.over_pieces(pieces, spoken) + 0.5),
        }

    def evidence(self, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms of its line that its record spells in good part."""
        batch, spelling = self.batch, self.batch.spelling
        words = list(self.vocabulary)
        evidence: dict[int, set[Term]] = {}
        for link, record in zip(links.tolist(), batch.link_records[links].tolist(), strict=True):
            pieces = spelling.pieces[spelling.piece_starts[record] : spelling.piece_starts[record + 1]]
            spelt = {gram for piece in pieces for gram in _row(self.piece_grams, piece).tolist()}
            evidence[link] = set()
            for term in _row(spelling.line_terms, batch.line_numbers[batch.link_lines[link]]).tolist():
                grams = _row(self.term_grams, term).tolist()
                if len(spelt.intersection(grams)) >= len(grams) / 2:
                    evidence[link].add(words[term])
        return evidence


def _row(matrix: sparse.csr_array, row: int) -> Ints:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _rarity(counts: Floats, total: int) -> Floats:
    """From 0.1 for a gram of every line to 1 for one that hardly any has."""
    frequency = (np.minimum(counts, total) + 1) / (total + 50)
    return np.clip(-np.log(frequency) / 5, 0.1, 1).astype(np.float32)


def _canonical(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sort_indices()
    return matrix


def _bigrams(lines: sparse.csr_array, pieces: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Both matrices of terms, as matrices of pairs of neighbouring terms."""
    keys, rows = [], []
    for matrix in (lines, pieces):
        owners = entry_rows(matrix)
        inside = np.flatnonzero(owners[:-1] == owners[1:])
        keys.append(matrix.indices[inside].astype(np.int64) << 32 | matrix.indices[inside + 1])
        rows.append(owners[inside])
    distinct, columns = np.unique(np.concatenate(keys), return_inverse=True)
    ones = np.ones(len(columns), np.float32)
    cut = len(keys[0])
    return (
        sparse.csr_array((ones[:cut], (rows[0], columns[:cut])), shape=(lines.shape[0], len(distinct))),
        sparse.csr_array((ones[cut:], (rows[1], columns[cut:])), shape=(pieces.shape[0], len(distinct))),
    )


class _Grams:
    """The grams of a block's lines and pieces, with their weights and their matches."""

    def __init__(self, source: LinkFeatures, block: Block) -> None:
        self.source, self.block = source, block
        self.lines = lines = source.line_grams[block.line_numbers]
        self.pieces = pieces = source.piece_grams[block.piece_rows].tocsc()
        self.matches, holder_counts = block.join(lines, pieces)

        # By entry of the pieces.
        self.columns = entry_rows(pieces.T)
        self.channels = block.channels[pieces.indices]
        self.spoken = self.channels <= Channel.TYPE
        self.shares = 1 / holder_counts
        self.rare_weights = pieces.data * source.rarity[self.columns]
        self.record_weights = self.rare_weights * np.sqrt(self.shares) * self.spoken

        # By match.
        links, _, line_entries, entries = self.matches
        self.found = np.minimum(1, 1.5 * lines.data[line_entries] / pieces.data[entries])  # of the piece's weight
        new_gram = (np.diff(line_entries, prepend=-1) != 0) | (np.diff(links, prepend=-1) != 0)
        same_gram = np.cumsum(new_gram) - 1
        # A gram that several of a record's values have counts once.
        self.once = self.spoken[entries] / np.maximum(np.bincount(same_gram, self.spoken[entries])[same_gram], 1)
        self.evidence = self.rare_weights[entries] * self.found * self.once
        self.coverage = self.record_weights[entries] * self.found

    def over_matches(self, weights: Floats) -> Floats:
        return np.bincount(self.matches.links, weights, self.block.n_links)

    def over_record(self, weights: Floats) -> Floats:
        return self.block.over_pieces(self.pieces, weights) + _TINY

    def over_line(self, weights: Floats) -> Floats:
        return np.bincount(entry_rows(self.lines), weights, self.lines.shape[0])[self.block.link_lines] + _TINY

    def overlaps(self) -> Features:
        """How much of the record and of the line is matched, in words and in numbers."""
        source, entries = self.source, self.matches.piece_entries
        line_weights = self.lines.data * source.rarity[self.lines.indices]
        of_line = line_weights[self.matches.line_entries] * self.once
        shares, channels = self.shares[entries], self.channels[entries]
        is_number = source.is_number[self.columns]
        line_number_weights = line_weights * source.is_number[self.lines.indices]

        lengths = np.sqrt(self.over_line(line_weights**2) * self.over_record(self.record_weights**2))
        record_coverage = self.over_matches(self.coverage) / self.over_record(self.record_weights)
        numbers = self.over_matches(self.once * is_number[entries] * np.sqrt(shares))
        return {
            "cosine": self.over_matches(of_line * self.record_weights[entries]) / lengths,
            "record_coverage": record_coverage,
            "line_coverage": self.over_matches(of_line) / self.over_line(line_weights),
            "evidence": self.over_matches(self.evidence),
            "distinctive": self.over_matches(self.evidence * shares),
            "numbers": numbers,
            "number_evidence": self.over_matches(self.evidence * shares * is_number[entries]),
            "line_numbers": self.over_matches(of_line * is_number[entries]) / self.over_line(line_number_weights),
            "rounded": self.over_matches((channels == Channel.ROUNDED) * self.pieces.data[entries] * shares),
            "names": self.over_matches((channels == Channel.NAME) * self.rare_weights[entries] * shares),
            "missing": (1 - record_coverage) * self.over_record(self.record_weights),
            "numbers_missing": self.over_record(is_number * self.spoken * np.sqrt(self.shares)) - numbers,
        }

    def whole_values(self) -> Features:
        """Features of whole pieces, from the share of each that the line has."""
        block, pieces = self.block, self.pieces
        sizes = np.diff(block.slot_starts)
        slot_links = np.repeat(np.arange(block.n_links), sizes)
        slot_pieces = spread(block.piece_starts[block.link_candidates], sizes)

        def over_piece(weights: Floats) -> Floats:
            return np.bincount(pieces.indices, weights, pieces.shape[0])[slot_pieces]

        def over_slots(weights: Floats) -> Floats:
            return np.bincount(slot_links, weights, block.n_links)

        weights = over_piece(pieces.data) + _TINY
        matched = np.bincount(self.matches.slots, pieces.data[self.matches.piece_entries] * self.found, len(slot_links))
        coverage = matched / weights
        shares = over_piece(pieces.data * self.shares) / weights
        channels = block.channels[slot_pieces]
        is_value = channels == Channel.VALUE
        whole = np.clip((coverage - _WHOLE) / (1 - _WHOLE) * 2, 0, 1) * is_value
        n_values = np.maximum(over_slots(is_value), 1)

        # A value is contradicted if the line has another candidate's value of that field instead.
        line_fields = block.link_lines[slot_links].astype(np.int64) << 32 | block.piece_fields[slot_pieces]
        contradicted = np.isin(line_fields, line_fields[whole > 0.5]) & (coverage < _WHOLE)
        best = np.zeros(block.n_links)
        touched = np.flatnonzero(coverage * is_value)
        np.maximum.at(best, slot_links[touched], coverage[touched])
        return {
            "best_value": best,
            "mean_value": over_slots(coverage * is_value) / n_values,
            "whole_values": over_slots(whole),
            "whole_share": over_slots(whole) / n_values,
            "whole_rare": over_slots(whole * shares),
            "whole_evidence": over_slots(whole * over_piece(self.rare_weights * self.shares)),
            "values_missing": over_slots(is_value * (1 - coverage) * shares),
            "contradicted": over_slots(contradicted),
            "type_coverage": over_slots(coverage * (channels == Channel.TYPE)),
        }

    def ownership(self, features: Features) -> Features:
        """Explaining away: a gram belongs to the best candidate that has it, or to two if the line has it twice."""
        links, _, line_entries, entries = self.matches
        in_source = spread(self.source.line_grams.indptr[self.block.line_numbers], np.diff(self.lines.indptr))
        said_twice = self.source.line_repeats[in_source][line_entries] > 1
        strength = np.round(features["record_coverage"] * np.sqrt(features["evidence"]), 5)
        claims = strength[links] * self.spoken[entries]
        best, second = top_two(claims, line_entries)
        is_owned = claims >= np.where(said_twice, second, best)
        owned = self.over_matches(self.evidence * is_owned)
        return {
            "owned": owned,
            "owned_share": owned / (features["evidence"] + _TINY),
            "owned_coverage": self.over_matches(self.coverage * is_owned) / self.over_record(self.record_weights),
            "strength_ratio": _share_of_best(strength, self.block.link_lines),
        }


def _against_rivals(features: Features, block: Block) -> Features:
    """How a link compares with the others of its line."""
    lines, sizes = block.link_lines, np.diff(block.link_starts)
    relative = {}
    for name in ("cosine", "record_coverage", "evidence", "distinctive"):
        best, second = top_two(features[name], lines)
        relative[f"{name}_lead"] = features[name] - np.where(features[name] >= best, second, best)
    for name in ("cosine", "evidence"):
        relative[f"{name}_ratio"] = _share_of_best(features[name], lines)
    excess = features["cosine"] - np.bincount(lines, features["cosine"])[lines] / sizes[lines]
    deviations = np.sqrt(np.bincount(lines, excess**2)[lines] / sizes[lines])
    return relative | {"standing": excess / (deviations + 1e-3), "candidates": sizes[lines]}


def _share_of_best(scores: Floats, lines: Ints) -> Floats:
    return scores / np.maximum(top_two(scores, lines)[0], _TINY)
