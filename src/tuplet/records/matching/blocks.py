"""A few groups of a batch at a time, and the grams that their lines share with their candidates.

A *slot* is a link with one of its record's pieces. A *match* is one gram that a slot's line and piece both have. An
*entry* is a stored value of a sparse matrix: a line with one of its grams, or a candidate's piece with one of its.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread, starts
from tuplet.records.batch import Batch
from tuplet.records.matching.spelling import entry_rows

_AT_ONCE = 400_000  # slots


class Matches(NamedTuple):
    """In the order of their line entries, and then of their links."""

    links: Ints
    slots: Ints
    line_entries: Ints
    piece_entries: Ints


class Block:
    """The groups from `first` to `last`, with their lines, candidates, pieces, links and slots numbered from 0."""

    def __init__(self, batch: Batch, first: int, last: int) -> None:
        spelling = batch.spelling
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

    def join(self, lines: sparse.csr_array, pieces: sparse.csc_array) -> tuple[Matches, Floats]:
        """The matches, and for each entry of `pieces` the number of its group's candidates that have its gram.

        Stored by column, the pieces' entries are already sorted by (gram, group), so each such key is one run of them.
        """
        keys = entry_rows(pieces.T) * self.n_groups + self.piece_groups[pieces.indices]
        candidates = self.piece_candidates[pieces.indices]
        new_key = np.diff(keys, prepend=-1) > 0
        runs, run_starts = np.cumsum(new_key) - 1, np.append(np.flatnonzero(new_key), len(keys))
        new_holder = new_key | (np.diff(candidates, prepend=-1) != 0)
        holders = np.bincount(runs, new_holder)[runs]

        entry_lines = entry_rows(lines)
        wanted = lines.indices.astype(np.int64) * self.n_groups + self.line_groups[entry_lines]
        run_keys = np.append(keys[new_key], -1)
        wanted_runs = np.searchsorted(run_keys[:-1], wanted)
        hits = np.flatnonzero(run_keys[wanted_runs] == wanted)
        sizes = np.diff(run_starts)[wanted_runs[hits]]
        line_entries, piece_entries = np.repeat(hits, sizes), spread(run_starts[wanted_runs[hits]], sizes)

        line_offsets = self.link_starts[:-1] - self.candidate_starts[self.line_groups]
        matched = candidates[piece_entries]
        links = line_offsets[entry_lines[line_entries]] + matched
        slots = self.slot_starts[links] + pieces.indices[piece_entries] - self.piece_starts[matched]
        return Matches(links, slots, line_entries, piece_entries), holders

    def over_pieces(self, pieces: sparse.csc_array, weights: Floats) -> Floats:
        """For each link, the sum of these weights over its record's entries."""
        return np.bincount(self.piece_candidates[pieces.indices], weights, self.n_candidates)[self.link_candidates]


def blocks(batch: Batch) -> Iterator[Block]:
    """Between them they have every link, in order."""
    pieces = np.diff(batch.spelling.piece_starts)[batch.records]
    group_pieces = np.diff(starts(pieces)[batch.candidate_starts])
    work = np.cumsum(group_pieces * (np.diff(batch.line_starts) + 4)) // _AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), len(batch.groups)]
    for first, last in pairwise(cuts):
        if batch.link_starts[batch.line_starts[first]] < batch.link_starts[batch.line_starts[last]]:
            yield Block(batch, first, last)
