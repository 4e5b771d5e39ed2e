"""A few groups of a batch at a time, and the grams that their lines share with their candidates.

line entry   a stored value of the matrix (lines, grams): a line with one of its grams
piece entry  a stored value of the matrix (pieces, grams): a candidate's piece with one of its grams
link piece   a link with one of its record's pieces
match        a link piece with a gram that its line and its piece both have
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread, starts
from tuplet.records.batch import Batch
from tuplet.records.matching.spelling import entry_rows

_BLOCK_SIZE = 400_000  # link pieces
_COST_OF_A_PIECE = 4  # in link pieces, whatever the number of lines


class Matches(NamedTuple):
    """Each array is by match. They are sorted by line entry, and then by link."""

    links: Ints
    link_pieces: Ints
    line_entries: Ints
    piece_entries: Ints


class Block:
    """The groups from `first` up to `stop`, with their lines, links, candidates and pieces each numbered from 0."""

    def __init__(self, batch: Batch, first: int, stop: int) -> None:
        spelling = batch.spelling
        lines = slice(batch.line_starts[first], batch.line_starts[stop])
        links = slice(batch.link_starts[lines.start], batch.link_starts[lines.stop])
        candidates = slice(batch.candidate_starts[first], batch.candidate_starts[stop])

        # By group.
        self.n_groups = stop - first
        self.candidate_starts = batch.candidate_starts[first : stop + 1] - candidates.start

        # By line.
        self.line_numbers = batch.line_numbers[lines]  # its place in `batch.texts`
        self.line_groups = batch.line_groups[lines] - first
        self.link_starts = batch.link_starts[lines.start : lines.stop + 1] - links.start

        # By candidate.
        self.records = batch.records[candidates]  # its place in `batch.facts`
        candidate_groups = np.repeat(np.arange(self.n_groups), np.diff(self.candidate_starts))
        n_pieces = np.diff(spelling.piece_starts)[self.records]
        self.piece_starts = starts(n_pieces)

        # By link.
        self.link_lines = batch.link_lines[links] - lines.start
        self.link_candidates = batch.link_candidates[links] - candidates.start
        self.link_piece_starts = starts(n_pieces[self.link_candidates])
        self.n_links = len(self.link_lines)

        # By piece.
        pieces = spread(spelling.piece_starts[self.records], n_pieces)
        self.piece_rows = spelling.pieces[pieces]  # its row of `spelling.piece_terms`
        self.piece_candidates = np.repeat(np.arange(len(self.records)), n_pieces)
        self.piece_groups = candidate_groups[self.piece_candidates]
        self.piece_fields = spelling.piece_fields[pieces]
        self.channels = spelling.channels[pieces]

    def join(self, lines: sparse.csr_array, pieces: sparse.csc_array) -> tuple[Matches, Floats]:
        """The matches, and for each piece entry the number of its group's candidates that have its gram.

        This is a join on the key (gram, group). Since `pieces` is stored by column, its entries are already sorted by
        that key, and each key has one run of them.
        """
        piece_keys = entry_rows(pieces.T) * self.n_groups + self.piece_groups[pieces.indices]
        starts_run = np.diff(piece_keys, prepend=-1) > 0
        run_starts = np.append(np.flatnonzero(starts_run), len(piece_keys))
        runs = np.cumsum(starts_run) - 1

        entry_candidates = self.piece_candidates[pieces.indices]
        is_new_holder = starts_run | (np.diff(entry_candidates, prepend=-1) != 0)
        n_holders = np.bincount(runs, is_new_holder)[runs]

        # A line entry matches every piece entry in the run of its key.
        entry_lines = entry_rows(lines)
        line_keys = lines.indices.astype(np.int64) * self.n_groups + self.line_groups[entry_lines]
        run_keys = piece_keys[starts_run]
        places = np.searchsorted(run_keys, line_keys)
        hits = np.flatnonzero(np.append(run_keys, -1)[places] == line_keys)
        hit_runs = places[hits]
        run_lengths = np.diff(run_starts)[hit_runs]
        line_entries = np.repeat(hits, run_lengths)
        piece_entries = spread(run_starts[hit_runs], run_lengths)

        # A line's links are in the order of its group's candidates, and a link's pieces in that of its candidate's.
        candidates = entry_candidates[piece_entries]
        link_offsets = self.link_starts[:-1] - self.candidate_starts[self.line_groups]
        links = link_offsets[entry_lines[line_entries]] + candidates
        link_pieces = self.link_piece_starts[links] + pieces.indices[piece_entries] - self.piece_starts[candidates]
        return Matches(links, link_pieces, line_entries, piece_entries), n_holders

    def sum_by_link(self, pieces: sparse.csc_array, by_piece_entry: Floats) -> Floats:
        """For each link, the sum over its record's entries of `pieces`."""
        by_candidate = np.bincount(self.piece_candidates[pieces.indices], by_piece_entry, len(self.records))
        return by_candidate[self.link_candidates]


def blocks(batch: Batch) -> Iterator[Block]:
    """Blocks of about equal work, which between them have every link of the batch, in order."""
    candidate_pieces = np.diff(batch.spelling.piece_starts)[batch.records]
    group_pieces = np.diff(starts(candidate_pieces)[batch.candidate_starts])
    group_work = group_pieces * (np.diff(batch.line_starts) + _COST_OF_A_PIECE)
    group_blocks = np.cumsum(group_work) // _BLOCK_SIZE
    cuts = np.flatnonzero(np.diff(group_blocks)) + 1

    first_links = batch.link_starts[batch.line_starts]  # by group
    for first, stop in pairwise([0, *cuts.tolist(), len(batch.groups)]):
        if first_links[first] < first_links[stop]:
            yield Block(batch, first, stop)
