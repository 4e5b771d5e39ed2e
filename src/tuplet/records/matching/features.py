"""What spelling, numbers and rarity say about each link. No feature knows a word, a field or a domain.

A gram's *rarity* is its surprise among all lines, and its *share* is one over the number of the group's candidates that
have it. A *match* is one gram that a line and a piece of a candidate both have; every feature is a sum over matches.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread, starts
from tuplet.core.counting import top_two
from tuplet.records.batch import Batch
from tuplet.records.matching.spelling import Channel, Frequencies, entry_rows, holders, term_grams
from tuplet.records.numbering import Index
from tuplet.text.terms import Term

_AT_ONCE = 400_000  # pieces of links
_WHOLE = 0.75  # the coverage from which a value counts as said
_TINY = 1e-6

Features = dict[str, Floats]


class Matches(NamedTuple):
    links: Ints
    slots: Ints  # a slot is a link with one of its record's pieces
    line_entries: Ints  # a line with one of its grams
    piece_entries: Ints  # a candidate's piece with one of its grams


class LinkFeatures:
    """Called, it gives the features of a batch's links, a few groups at a time."""

    def __init__(self, batch: Batch, frequencies: Frequencies) -> None:
        self.batch = batch
        spelling = batch.spelling
        self.vocabulary = Index(spelling.vocabulary)
        counted = np.array([self.vocabulary[word] for word in frequencies.words], dtype=np.int64)
        has_new_words = len(self.vocabulary) > len(spelling.vocabulary)
        self.term_grams, is_number = term_grams(list(self.vocabulary)) if has_new_words else spelling.grams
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
        self.is_number = is_number

    def __call__(self) -> Iterator[Features]:
        batch = self.batch
        pieces = np.diff(batch.spelling.piece_starts)[batch.records]
        group_pieces = np.diff(starts(pieces)[batch.candidate_starts])
        work = np.cumsum(group_pieces * (np.diff(batch.line_starts) + 4)) // _AT_ONCE
        cuts = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), len(batch.groups)]
        for first, last in pairwise(cuts):
            if batch.link_starts[batch.line_starts[first]] < batch.link_starts[batch.line_starts[last]]:
                yield _Part(self, first, last).features()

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


class _Part:
    """The groups from `first` to `last`, with their lines, candidates, pieces, links and slots numbered from 0."""

    def __init__(self, source: LinkFeatures, first: int, last: int) -> None:
        self.source = source
        batch, spelling = source.batch, source.batch.spelling
        self.n_groups = last - first
        lines = slice(batch.line_starts[first], batch.line_starts[last])
        links = slice(batch.link_starts[lines.start], batch.link_starts[lines.stop])
        self.line_numbers, self.line_groups = batch.line_numbers[lines], batch.line_groups[lines] - first
        self.link_starts = batch.link_starts[lines.start : lines.stop + 1] - links.start
        self.link_lines = batch.link_lines[links] - lines.start
        self.link_candidates = batch.link_candidates[links] - batch.candidate_starts[first]
        self.n_links = len(self.link_lines)

        self.candidate_starts = batch.candidate_starts[first : last + 1] - batch.candidate_starts[first]
        records = batch.records[batch.candidate_starts[first] : batch.candidate_starts[last]]
        self.n_candidates = len(records)
        candidate_groups = np.repeat(np.arange(self.n_groups), np.diff(self.candidate_starts))
        sizes = np.diff(spelling.piece_starts)[records]
        pieces = spread(spelling.piece_starts[records], sizes)
        self.piece_starts, self.piece_rows = starts(sizes), spelling.pieces[pieces]
        self.piece_candidates = np.repeat(np.arange(len(records)), sizes)
        self.piece_groups = candidate_groups[self.piece_candidates]
        self.channels, self.piece_fields = spelling.channels[pieces], spelling.piece_fields[pieces]
        self.slot_starts = starts(sizes[self.link_candidates])

    def features(self) -> Features:
        features = self._gram_features() | self._bigram_features()
        for name in ("cosine", "record_coverage", "evidence", "distinctive"):
            features[f"{name}_lead"] = features[name] - self._best_rival(features[name])
        for name in ("cosine", "evidence"):
            features[f"{name}_ratio"] = self._share_of_best(features[name])
        features["candidates"] = np.diff(self.link_starts)[self.link_lines]
        return {name: values.astype(np.float32) for name, values in features.items()}

    def _join(self, lines: sparse.csr_array, pieces: sparse.csc_array) -> tuple[Matches, Ints]:
        """The matches, and for each entry of `pieces` the number of its group's candidates with that column."""
        columns = np.repeat(np.arange(pieces.shape[1]), np.diff(pieces.indptr))
        keys = columns * self.n_groups + self.piece_groups[pieces.indices]  # which rise, as the entries are stored
        candidates = self.piece_candidates[pieces.indices]
        new_key = np.diff(keys, prepend=-1) > 0
        runs, run_starts = np.cumsum(new_key) - 1, np.append(np.flatnonzero(new_key), len(keys))
        new_holder = new_key | (np.diff(candidates, prepend=-1) != 0)
        holder_counts = np.bincount(runs, new_holder)[runs]

        entry_lines = entry_rows(lines)
        wanted = lines.indices.astype(np.int64) * self.n_groups + self.line_groups[entry_lines]
        run_keys = np.append(keys[new_key], -1)
        places = np.searchsorted(run_keys[:-1], wanted)
        hits = np.flatnonzero(run_keys[places] == wanted)
        sizes = np.diff(run_starts)[places[hits]]
        line_entries, piece_entries = np.repeat(hits, sizes), spread(run_starts[places[hits]], sizes)
        line_offsets = self.link_starts[:-1] - self.candidate_starts[self.line_groups]
        matched = candidates[piece_entries]
        links = line_offsets[entry_lines[line_entries]] + matched
        slots = self.slot_starts[links] + pieces.indices[piece_entries] - self.piece_starts[matched]
        return Matches(links, slots, line_entries, piece_entries), holder_counts

    def _gram_features(self) -> Features:
        source = self.source
        lines = source.line_grams[self.line_numbers]
        pieces = source.piece_grams[self.piece_rows].tocsc()
        matches, holder_counts = self._join(lines, pieces)
        columns = np.repeat(np.arange(pieces.shape[1]), np.diff(pieces.indptr))
        owners = pieces.indices
        channels = self.channels[owners]
        spoken = channels <= Channel.TYPE
        shares = 1 / holder_counts
        rare_weights = pieces.data * source.rarity[columns]
        line_weights = lines.data * source.rarity[lines.indices]
        entry_lines = entry_rows(lines)

        def of_record(weights: Floats) -> Floats:
            return np.bincount(self.piece_candidates[owners], weights, self.n_candidates)[self.link_candidates] + _TINY

        def of_line(weights: Floats) -> Floats:
            return np.bincount(entry_lines, weights, lines.shape[0])[self.link_lines] + _TINY

        # A gram that a record has more often than the line counts only as often as the line has it.
        at, line_at = matches.piece_entries, matches.line_entries
        is_spoken = spoken[at]
        new_pair = (np.diff(line_at, prepend=-1) != 0) | (np.diff(matches.links, prepend=-1) != 0)
        pairs = np.cumsum(new_pair) - 1
        found = np.minimum(1, 1.5 * lines.data[line_at] / pieces.data[at])
        once = is_spoken / np.maximum(np.bincount(pairs, is_spoken)[pairs], 1)

        def total(weights: Floats) -> Floats:
            return np.bincount(matches.links, weights, self.n_links)

        mass = rare_weights[at] * found * once
        share = shares[at]
        is_number = source.is_number[columns]
        matched_number = is_number[at]
        focus = rare_weights * np.sqrt(shares) * spoken
        features = {
            "cosine": total(line_weights[line_at] * focus[at] * once)
            / np.sqrt(of_line(line_weights**2) * of_record(focus**2)),
            "record_coverage": total(focus[at] * found) / of_record(focus),
            "line_coverage": total(line_weights[line_at] * once) / of_line(line_weights),
            "evidence": total(mass),
            "distinctive": total(mass * share),
            "numbers": total(once * matched_number * np.sqrt(share)),
            "number_evidence": total(mass * share * matched_number),
            "line_numbers": total(line_weights[line_at] * once * matched_number)
            / of_line(line_weights * source.is_number[lines.indices]),
            "rounded": total((channels[at] == Channel.ROUNDED) * pieces.data[at] * share),
            "names": total((channels[at] == Channel.NAME) * rare_weights[at] * share),
        }
        features["missing"] = (1 - features["record_coverage"]) * of_record(focus)
        features["numbers_missing"] = of_record(is_number * spoken * np.sqrt(shares)) - features["numbers"]
        features |= self._value_features(matches, pieces, found, rare_weights * shares, shares)

        # Explaining away: a word of the line belongs to the best candidate that has it, or to two if it is said twice.
        repeats = source.line_repeats[spread(source.line_grams.indptr[self.line_numbers], np.diff(lines.indptr))]
        strength = np.round(features["record_coverage"] * np.sqrt(features["evidence"]), 5)
        claims = strength[matches.links] * is_spoken
        best, second = top_two(claims, line_at)
        owned = claims >= np.where(repeats[line_at] > 1, second, best)
        features["owned"] = total(mass * owned)
        features["owned_share"] = features["owned"] / (features["evidence"] + _TINY)
        features["owned_coverage"] = total(focus[at] * found * owned) / of_record(focus)
        features["strength_ratio"] = self._share_of_best(strength)
        return features

    def _value_features(
        self, matches: Matches, pieces: sparse.csc_array, found: Floats, distinctive: Floats, shares: Floats
    ) -> Features:
        """Features of whole pieces, from the share of each that the line has."""
        n_pieces, n_slots = pieces.shape[0], self.slot_starts[-1]
        sizes = np.diff(self.slot_starts)
        slot_links = np.repeat(np.arange(self.n_links), sizes)
        slot_pieces = spread(self.piece_starts[self.link_candidates], sizes)
        piece_weights = np.bincount(pieces.indices, pieces.data, n_pieces) + _TINY
        coverage = np.bincount(matches.slots, pieces.data[matches.piece_entries] * found, n_slots)
        coverage = coverage / piece_weights[slot_pieces]
        piece_shares = np.bincount(pieces.indices, pieces.data * shares, n_pieces) / piece_weights
        piece_evidence = np.bincount(pieces.indices, distinctive, n_pieces)
        channels = self.channels[slot_pieces]
        is_value, is_type = channels == Channel.VALUE, channels == Channel.TYPE
        whole = np.clip((coverage - _WHOLE) / (1 - _WHOLE) * 2, 0, 1) * is_value

        def total(weights: Floats) -> Floats:
            return np.bincount(slot_links, weights, self.n_links)

        # A value is contradicted if the line has another candidate's value of that field instead.
        line_fields = self.link_lines[slot_links].astype(np.int64) << 32 | self.piece_fields[slot_pieces]
        contradicted = np.isin(line_fields, line_fields[whole > 0.5]) & (coverage < _WHOLE)
        values = total(is_value)
        best = np.zeros(self.n_links)
        touched = np.flatnonzero(coverage * is_value)
        np.maximum.at(best, slot_links[touched], coverage[touched])
        return {
            "best_value": best,
            "mean_value": total(coverage * is_value) / np.maximum(values, 1),
            "whole_values": total(whole),
            "whole_share": total(whole) / np.maximum(values, 1),
            "whole_rare": total(whole * piece_shares[slot_pieces]),
            "whole_evidence": total(whole * piece_evidence[slot_pieces]),
            "values_missing": total(is_value * (1 - coverage) * piece_shares[slot_pieces]),
            "contradicted": total(contradicted),
            "type_coverage": total(coverage * is_type),
        }

    def _bigram_features(self) -> Features:
        pieces = self.source.piece_pairs[self.piece_rows].tocsc()
        matches, holder_counts = self._join(self.source.line_pairs[self.line_numbers], pieces)
        spoken = self.channels[pieces.indices] <= Channel.TYPE
        held = np.bincount(self.piece_candidates[pieces.indices], spoken, self.n_candidates)[self.link_candidates]
        at = matches.piece_entries
        matched = np.bincount(matches.links, spoken[at], self.n_links)
        return {
            "bigrams": np.bincount(matches.links, spoken[at] / holder_counts[at], self.n_links),
            "bigram_coverage": (matched + 0.25) / (held + 0.5),
        }

    def _share_of_best(self, scores: Floats) -> Floats:
        return scores / np.maximum(top_two(scores, self.link_lines)[0], _TINY)

    def _best_rival(self, scores: Floats) -> Floats:
        """For each link, the highest score among its line's other links, or 0."""
        best, second = top_two(scores, self.link_lines)
        return np.where(scores >= best, second, best)
