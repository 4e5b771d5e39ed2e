"""What the pair features are made of: the grams that lines share with their candidates, and their weights.

A gram's *rarity* is its surprise among all lines, from 0.1 to 1. Its *exclusivity* is one over the number of the
group's candidates that have it. A record's *content* is its type and its values. Its other pieces, which are the names
of fields and rounded numbers, can add evidence but are never missed.

Each array says what it has one number for. `blocks` defines entries, matches and link pieces.
"""

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, spread
from tuplet.core.counting import top_two
from tuplet.records.batch import Batch
from tuplet.records.matching.blocks import Block
from tuplet.records.matching.spelling import Channel, Frequencies, entry_rows, is_content, rows_holding, term_grams
from tuplet.records.numbering import Index
from tuplet.text.terms import Term

WHOLE = 0.75  # the coverage from which a value starts to count as named in full
TINY = 1e-6  # keeps a denominator from 0


class Comparison:
    """The lines of a block, compared with their candidates. A feature turns this into one number for each link.

    features: the features that come earlier in `features.py`, by name.
    grams: the grams that each line shares with each record, with their weights.
    pieces: how much of each piece of the record the line has.
    bigrams: the pairs of neighbouring terms that they share.
    block: the numbering of the links. Link i has the line `batch.texts[block.line_numbers[block.link_lines[i]]]` and
        the record `batch.facts[block.records[block.link_candidates[i]]]`.
    batch: the batch that the block is part of.
    """

    def __init__(self, batch_grams: "BatchGrams", block: Block) -> None:
        self.batch = batch_grams.batch
        self.block = block
        self.features: dict[str, Floats] = {}
        self.grams = GramMatches(block, batch_grams)
        self.pieces = PieceCoverage(block, self.grams)
        self.bigrams = Join(block, batch_grams.line_bigrams, batch_grams.piece_bigrams)


class BatchGrams:
    """The grams and the bigrams of all the lines and pieces of a batch, and the rarity of each gram."""

    def __init__(self, batch: Batch, frequencies: Frequencies) -> None:
        self.batch = batch
        spelling = batch.spelling
        n_own_terms = len(spelling.vocabulary)

        # A saved model's words join the batch's own, since they too show which grams are common.
        vocabulary = Index(spelling.vocabulary)
        counted_terms = np.array([vocabulary[word] for word in frequencies.words], dtype=np.int64)
        self.terms = list(vocabulary)
        self.term_grams, self.is_number = term_grams(self.terms) if len(self.terms) > n_own_terms else spelling.grams

        term_counts = np.bincount(counted_terms, frequencies.counts, len(self.terms))
        total = frequencies.lines
        if batch.shortlisted.any():  # a shortlist's records are too alike to show what is rare in their table
            term_counts[:n_own_terms] += rows_holding(spelling.record_terms)
            total += len(batch.facts)
        self.rarity = _rarity(term_counts @ self.term_grams.sign(), total)

        own_grams = self.term_grams[:n_own_terms]
        self.line_grams = _sorted(spelling.line_terms @ own_grams)
        self.piece_grams = _sorted(spelling.piece_terms @ own_grams)
        self.line_gram_counts = _sorted(spelling.line_terms @ own_grams.sign()).data  # by entry of `line_grams`
        self.line_bigrams, self.piece_bigrams = _bigrams(spelling.line_terms, spelling.piece_terms)

    def shared_terms(self, line: int, record: int) -> set[Term]:
        """The terms of a line that have at least half of their grams in a record."""
        spelling = self.batch.spelling
        record_grams: set[int] = set()
        for piece in spelling.pieces[spelling.piece_starts[record] : spelling.piece_starts[record + 1]]:
            record_grams.update(_columns(self.piece_grams, piece))
        shared = set()
        for term in _columns(spelling.line_terms, line):
            grams = _columns(self.term_grams, term)
            if len(record_grams.intersection(grams)) >= len(grams) / 2:
                shared.add(self.terms[term])
        return shared


class Join:
    """A block's rows of two matrices with the same columns, one of lines and one of pieces, and where they match."""

    def __init__(self, block: Block, all_lines: sparse.csr_array, all_pieces: sparse.csr_array) -> None:
        self.block = block
        self.lines = all_lines[block.line_numbers]
        self.pieces = all_pieces[block.piece_rows].tocsc()
        self.matches, self.n_holders = block.join(self.lines, self.pieces)  # the second is by piece entry
        self.channels = block.channels[self.pieces.indices]  # by piece entry
        self.is_content = is_content(self.channels)  # by piece entry

    def sum_matches(self, by_match: Floats) -> Floats:
        """For each link, the sum over its matches."""
        return np.bincount(self.matches.links, by_match, self.block.n_links)


class GramMatches(Join):
    """The grams that a block's lines share with their candidates, weighted by rarity and exclusivity."""

    def __init__(self, block: Block, batch_grams: BatchGrams) -> None:
        super().__init__(block, batch_grams.line_grams, batch_grams.piece_grams)
        lines, pieces = self.lines, self.pieces
        line_entries, piece_entries = self.matches.line_entries, self.matches.piece_entries

        # By line entry.
        self.line_weights = lines.data * batch_grams.rarity[lines.indices]
        self.line_is_number = batch_grams.is_number[lines.indices]
        in_batch = spread(batch_grams.line_grams.indptr[block.line_numbers], np.diff(lines.indptr))
        self.line_has_twice = batch_grams.line_gram_counts[in_batch] > 1

        # By piece entry.
        piece_grams = entry_rows(pieces.T)
        self.is_number = batch_grams.is_number[piece_grams]
        self.exclusivity = 1 / self.n_holders
        self.rare_weights = pieces.data * batch_grams.rarity[piece_grams]
        self.record_weights = self.rare_weights * np.sqrt(self.exclusivity) * self.is_content

        # By match. A gram weighs less in a longer word, so one from a much longer word of the line matches in part.
        self.match_is_number = self.is_number[piece_entries]
        self.match_exclusivity = self.exclusivity[piece_entries]
        self.match_channels = self.channels[piece_entries]
        self.completeness = np.minimum(1, 1.5 * lines.data[line_entries] / pieces.data[piece_entries])
        self.once = self._counting_once()
        self.evidence = self.rare_weights[piece_entries] * self.completeness * self.once
        self.line_hits = self.line_weights[line_entries] * self.once  # the part of the line's weight that is matched
        self.record_hits = self.record_weights[piece_entries] * self.completeness  # and of the record's

        # By link.
        self.total_evidence = self.sum_matches(self.evidence)
        self.record_total = self.sum_record(self.record_weights)
        self.record_coverage = self.sum_matches(self.record_hits) / self.record_total
        self.strength = np.round(self.record_coverage * np.sqrt(self.total_evidence), 5)  # rounded, so that ties hold

        self.is_owned = self._ownership()  # by match

    def sum_record(self, by_piece_entry: Floats) -> Floats:
        """For each link, the sum over its record's entries. It is never quite 0, so it may be divided by."""
        return self.block.sum_by_link(self.pieces, by_piece_entry) + TINY

    def sum_line(self, by_line_entry: Floats) -> Floats:
        """For each link, the sum over its line's entries. It is never quite 0, so it may be divided by."""
        by_line = np.bincount(entry_rows(self.lines), by_line_entry, self.lines.shape[0])
        return by_line[self.block.link_lines] + TINY

    def _counting_once(self) -> Floats:
        """By match: 1/m if m pieces of the record's content have its gram, and 0 if its own piece is not content."""
        links, _, line_entries, piece_entries = self.matches
        starts_run = (np.diff(line_entries, prepend=-1) != 0) | (np.diff(links, prepend=-1) != 0)
        runs = np.cumsum(starts_run) - 1  # a run is the matches of one link in one gram
        in_content = self.is_content[piece_entries]
        return in_content / np.maximum(np.bincount(runs, in_content)[runs], 1)

    def _ownership(self) -> Mask:
        """By match: whether its candidate is the strongest with that gram, or second if the line has it twice."""
        links, _, line_entries, piece_entries = self.matches
        claims = self.strength[links] * self.is_content[piece_entries]
        best, second = top_two(claims, line_entries)
        return claims >= np.where(self.line_has_twice[line_entries], second, best)


class PieceCoverage:
    """How much of each of its record's pieces a link's line has. Every array is by link piece, except `n_values`."""

    def __init__(self, block: Block, grams: GramMatches) -> None:
        self._n_links = block.n_links
        self._piece_grams = grams.pieces
        sizes = np.diff(block.link_piece_starts)
        self.links = np.repeat(np.arange(block.n_links), sizes)
        self._pieces = spread(block.piece_starts[block.link_candidates], sizes)
        self.channels = block.channels[self._pieces]
        self.fields = block.piece_fields[self._pieces]
        self.is_value = self.channels == Channel.VALUE
        self.n_values = np.maximum(self.sum(self.is_value), 1)  # by link

        gram_weights = grams.pieces.data
        totals = self.sum_grams(gram_weights) + TINY
        matched = gram_weights[grams.matches.piece_entries] * grams.completeness
        self.coverage = np.bincount(grams.matches.link_pieces, matched, len(self.links)) / totals
        self.exclusivity = self.sum_grams(gram_weights * grams.exclusivity) / totals
        # For a value, this rises from 0 at a coverage of WHOLE to 1 half-way from there to full coverage.
        self.wholeness = np.clip((self.coverage - WHOLE) / (1 - WHOLE) * 2, 0, 1) * self.is_value

    def sum(self, by_link_piece: Floats) -> Floats:
        """For each link, the sum over its record's pieces."""
        return np.bincount(self.links, by_link_piece, self._n_links)

    def sum_grams(self, by_piece_entry: Floats) -> Floats:
        """For each link piece, the sum over the piece's grams."""
        return np.bincount(self._piece_grams.indices, by_piece_entry, self._piece_grams.shape[0])[self._pieces]


def _rarity(counts: Floats, total: int) -> Floats:
    """From 0.1 for a gram that every line has, to 1 for a gram that hardly any has."""
    frequency = (np.minimum(counts, total) + 1) / (total + 50)
    return np.clip(-np.log(frequency) / 5, 0.1, 1).astype(np.float32)


def _columns(matrix: sparse.csr_array, row: int) -> list[int]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist()


def _sorted(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sort_indices()
    return matrix


def _bigrams(line_terms: sparse.csr_array, piece_terms: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The two matrices of terms, as matrices of pairs of neighbouring terms, whose columns agree."""
    line_rows, line_keys = _neighbours(line_terms)
    piece_rows, piece_keys = _neighbours(piece_terms)
    distinct, columns = np.unique(np.concatenate([line_keys, piece_keys]), return_inverse=True)
    line_columns, piece_columns = np.split(columns, [len(line_keys)])
    return (
        _counts(line_rows, line_columns, shape=(line_terms.shape[0], len(distinct))),
        _counts(piece_rows, piece_columns, shape=(piece_terms.shape[0], len(distinct))),
    )


def _neighbours(terms: sparse.csr_array) -> tuple[Ints, Ints]:
    """For each pair of neighbouring terms in a row: that row, and the key first << 32 | second."""
    rows = entry_rows(terms)
    firsts = np.flatnonzero(rows[:-1] == rows[1:])
    return rows[firsts], terms.indices[firsts].astype(np.int64) << 32 | terms.indices[firsts + 1]


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
