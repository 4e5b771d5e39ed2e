"""Alignment by a `CandidateRanker`, with the paper's two decision rules.

Under the rule "candidates" a line takes its best candidate. Under "full" that must also beat some *rivals*, which are
drawn from a pool of training records, or else the line takes nothing.
"""

from copy import copy
from dataclasses import dataclass, field
from functools import partial
from zlib import crc32

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, spread
from tuplet.estimators.candidate_ranker import CandidateRanker
from tuplet.progress import Progress
from tuplet.records.batch import WIDEST, Batch
from tuplet.records.corpus import Corpus
from tuplet.records.method import Scores
from tuplet.records.methods import RankerOptions
from tuplet.records.ngrams import commonest, indicators, ngrams, placed_ngrams, shared_ngrams
from tuplet.records.numbering import Index
from tuplet.records.privacy import SharedValues
from tuplet.records.ranker.features import PairFeatures, record_keys, text_values
from tuplet.records.schema import Facts
from tuplet.text.terms import Term, terms

_MOST_WEIGHTS = 4_000_000  # n-grams × record keys
_MOST_RECORD_KEYS = 1000
_POOL = 5000  # records
_TIE = 1e-5  # a rival must win by more than this, since it may be the same record
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(repr=False)
class RankerMethod:
    """The methods "arank" and "likelihood". The names of its fields are keys of model files."""

    ranker: CandidateRanker  # without its classes, which each corpus brings
    options: RankerOptions = field(default_factory=RankerOptions)
    ngrams: list[str] = field(default_factory=list)
    record_keys: list[tuple[str, ...]] = field(default_factory=list)
    numeric: list[tuple[str, str]] = field(default_factory=list)  # (type, field)
    categorical: list[str] = field(default_factory=list)  # fields
    pool: list[Facts] = field(default_factory=list)
    pool_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # how often each was a candidate

    wide = WIDEST
    threshold = None
    trust = 1.0

    def __repr__(self) -> str:
        return f"<RankerMethod over {len(self.ngrams):,} n-grams and {len(self.record_keys):,} record keys>"

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        """Learn from a batch, and score it."""
        self.choose_features(batch)
        corpus = Corpus(batch, batch.learnt_facts)

        # A line with confirmed links has those as its only candidates. One that is settled with none has none.
        is_confirmed = batch.answers == 1
        is_answered = np.isin(corpus.link_lines, corpus.link_lines[is_confirmed]) | batch.settled
        kept = is_confirmed | ~is_answered
        candidates = _pair_mask(corpus, corpus.link_lines[kept], corpus.link_records[kept])

        ranker, X, pair_features = self.bind(corpus, batch)
        ranker.fit(X, candidates, pair_features=pair_features, groups=corpus.line_groups, progress=progress)
        ranker.label_vectors = None
        del ranker.classes_, ranker.background_
        self.ranker = ranker
        return self.score(batch)

    def choose_features(self, batch: Batch) -> None:
        """Choose the vocabularies and the pool, from what two texts or more share."""
        shared_values = SharedValues(batch)
        shared = [shared_values.of(facts) for facts in batch.learnt_facts]
        self.record_keys = commonest(map(record_keys, shared), _MOST_RECORD_KEYS)
        self.ngrams = shared_ngrams(batch.lines, batch.line_texts.tolist(), _MOST_WEIGHTS // len(self.record_keys))
        self.numeric = sorted({(facts.type, name) for facts in batch.learnt_facts for name, _ in facts.numbers})
        self.categorical = sorted({name for facts in shared for name, _ in facts.categories})

        sample = np.random.default_rng(self.ranker.random_state).permutation(batch.records)[:_POOL]
        records, self.pool_counts = np.unique(sample, return_counts=True)
        self.pool = [shared[record] for record in records]

    def bind(self, corpus: Corpus, batch: Batch) -> tuple[CandidateRanker, sparse.csr_array, PairFeatures]:
        """A copy of the ranker whose classes are the corpus's records, the lines' n-grams, and the pair features."""
        ranker = copy(self.ranker)
        ranker.label_vectors = indicators(map(record_keys, corpus.facts), self.record_keys)
        ranker.classes_ = np.arange(len(corpus.facts))
        X = indicators((ngrams(batch.schema.line_terms(line)) for line in batch.lines), self.ngrams)
        return ranker, X, PairFeatures(corpus, self.numeric, self.categorical)

    def score(self, batch: Batch) -> Scores:
        """A softmax over each line's candidates, and the links that the rule takes."""
        corpus = Corpus(batch, [*batch.learnt_facts, *self.pool])
        ranker, X, pair_features = self.bind(corpus, batch)
        pair_scores = partial(ranker.decision_function, X, pair_features=pair_features)
        lines, records = corpus.link_lines, corpus.link_records
        scores = pair_scores(_pair_mask(corpus, lines, records))[lines, records]

        ranking = np.lexsort((-scores, lines))
        chosen = _first_of_each_line(ranking, lines)
        best_scores = np.zeros(corpus.n_lines)
        best_scores[lines[chosen]] = scores[chosen]

        if self.options.rule == "full":
            rival_lines, rivals = self._draw_rivals(batch)
            rival_scores = pair_scores(_pair_mask(corpus, rival_lines, len(batch.facts) + rivals)).tocoo()
            beaten_lines = rival_scores.row[rival_scores.data > best_scores[rival_scores.row] + _TIE]
            chosen &= ~np.isin(lines, beaten_lines)
        chosen |= self._companions(corpus, ranking, chosen)

        masses = np.exp(scores - best_scores[lines])
        probabilities = masses / np.bincount(lines, masses)[lines]
        return Scores(probabilities, chosen, partial(self._evidence, corpus))

    def _draw_rivals(self, batch: Batch) -> tuple[Ints, Ints]:
        """The rivals of every line, as a line and a place in the pool for each."""
        n_rivals = np.ceil(np.diff(batch.link_starts) * self.ranker.negatives).astype(np.int64)
        if batch.schema.first_edition:  # 0.1.0 drew for one line after another, in the order of the file
            order = np.argsort(batch.line_numbers)
            lines = np.repeat(order, n_rivals[order])
            draws: Floats = np.random.default_rng(self.ranker.random_state).random(len(lines))
        else:  # an evenly spread sequence that starts at a hash of the line, so that no other line affects it
            lines = np.repeat(np.arange(batch.n_lines), n_rivals)
            hashes = np.array([crc32(line.encode(errors="replace")) for line in batch.lines]) / 2**32
            steps = spread(np.zeros_like(n_rivals), n_rivals)
            draws = (hashes[lines] + _GOLDEN_RATIO * steps) % 1
        cumulative = np.cumsum(self.pool_counts) / self.pool_counts.sum()
        return lines, np.searchsorted(cumulative, draws, side="right")

    def _companions(self, corpus: Corpus, ranking: Ints, chosen: Mask) -> Mask:
        """For each chosen link whose type is in `options.together`, its line's next best link of those types."""
        lines = corpus.link_lines
        type_goes_together = np.array([record_type in self.options.together for record_type in corpus.types])
        goes_together = type_goes_together[corpus.record_types[corpus.link_records]]
        is_eligible = goes_together & ~chosen & np.isin(lines, lines[chosen & goes_together])
        return _first_of_each_line(ranking[is_eligible[ranking]], lines)

    def _evidence(self, corpus: Corpus, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms whose n-grams score highest with its record, and those that it holds."""
        layout = corpus.layout
        vocabulary = list(corpus.words)
        rows, columns = Index(self.ngrams), Index(self.record_keys)
        evidence = {}
        for link, record in zip(links.tolist(), corpus.link_records[links].tolist(), strict=True):
            line, facts = corpus.link_lines[link], corpus.facts[record]
            words = layout.words[layout.token_starts[line] : layout.token_starts[line + 1]]
            line_terms = [vocabulary[word] for word in words]
            weights = self._term_weights(
                line_terms, rows, [columns[key] for key in record_keys(facts) if key in columns]
            )
            heaviest = {line_terms[place] for place in np.flatnonzero(weights > weights.max(initial=0) / 2)}

            held = {term for value in text_values(facts) for term in terms(value)}
            held.update(number for _, number in facts.numbers)
            evidence[link] = heaviest | {term for term in line_terms if term in held}
        return evidence

    def _term_weights(self, line_terms: list[Term], rows: Index, columns: list[int]) -> Floats:
        """Each term's part of the score with a record that has these columns. An n-gram's terms divide its weight."""
        weights = np.zeros(len(line_terms) + 1)  # the first place is the mark for the start of the line
        for place, size, gram in placed_ngrams(line_terms):
            if gram in rows:
                weights[place : place + size] += self.ranker.coef_[rows[gram], columns].sum() / size
        return weights[1:]


def _first_of_each_line(ranking: Ints, lines: Ints) -> Mask:
    """By link: whether it is the first of its line in `ranking`, which lists some links."""
    _, firsts = np.unique(lines[ranking], return_index=True)
    is_first = np.zeros(len(lines), bool)
    is_first[ranking[firsts]] = True
    return is_first


def _pair_mask(corpus: Corpus, lines: Ints, records: Ints) -> sparse.csr_array:
    """(lines, records): true for each pair (lines[i], records[i])."""
    return sparse.csr_array((np.ones(len(lines), bool), (lines, records)), shape=(corpus.n_lines, len(corpus.facts)))
