"""Alignment by a `CandidateRanker`, with the paper's two decision rules."""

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
from tuplet.records.ranker.features import PairFeatures, record_keys
from tuplet.records.schema import Facts
from tuplet.text.terms import Term, terms

_MOST_WEIGHTS = 4_000_000  # n-grams × record features
_MOST_RECORD_FEATURES = 1000
_POOL = 5000  # records
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass
class Ranked:
    ranker: CandidateRanker  # without its classes, which each corpus brings
    options: RankerOptions = field(default_factory=RankerOptions)
    ngrams: list[str] = field(default_factory=list)
    record_keys: list[tuple[str, ...]] = field(default_factory=list)
    numeric: list[tuple[str, str]] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    pool: list[Facts] = field(default_factory=list)  # training records, to draw rivals from
    pool_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    wide = WIDEST
    threshold = None
    trust = 1.0

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        """A line with confirmed links has those as its only candidates, and one that is settled with none has none."""
        self.choose_features(batch)
        corpus, confirmed = Corpus(batch, batch.learnt_facts), batch.answers == 1
        kept = confirmed | ~(np.isin(corpus.link_lines, corpus.link_lines[confirmed]) | batch.settled)
        ranker, X, pairs = self.over(corpus, batch)
        candidates = _mask(corpus, corpus.link_lines[kept], corpus.link_records[kept])
        self.ranker = ranker.fit(X, candidates, pair_features=pairs, groups=corpus.line_groups, progress=progress)
        ranker.label_vectors = None
        del ranker.classes_, ranker.background_
        return self.score(batch)

    def choose_features(self, batch: Batch) -> None:
        """The vocabularies and the pool, from what several texts share."""
        shared = SharedValues(batch)
        facts = [shared.of(one) for one in batch.learnt_facts]
        self.record_keys = commonest(map(record_keys, facts), _MOST_RECORD_FEATURES)
        self.ngrams = shared_ngrams(batch.lines, batch.line_texts.tolist(), _MOST_WEIGHTS // len(self.record_keys))
        self.numeric = sorted({(one.type, name) for one in batch.learnt_facts for name, _ in one.numbers})
        self.categorical = sorted({name for one in facts for name, _ in one.categories})
        sample = np.random.default_rng(self.ranker.random_state).permutation(batch.records)[:_POOL]
        records, self.pool_counts = np.unique(sample, return_counts=True)
        self.pool = [facts[record] for record in records]

    def over(self, corpus: Corpus, batch: Batch) -> tuple[CandidateRanker, sparse.csr_array, PairFeatures]:
        """The ranker with the corpus's records as its classes, the lines' features, and the pairs'."""
        ranker = copy(self.ranker)
        ranker.label_vectors = indicators(map(record_keys, corpus.facts), self.record_keys)
        ranker.classes_ = np.arange(len(corpus.facts))
        X = indicators((ngrams(batch.schema.line_terms(line)) for line in batch.lines), self.ngrams)
        return ranker, X, PairFeatures(corpus, self.numeric, self.categorical)

    def score(self, batch: Batch) -> Scores:
        """A softmax over each line's candidates, and the links that the rule takes."""
        corpus = Corpus(batch, [*batch.learnt_facts, *self.pool])
        ranker, X, pairs = self.over(corpus, batch)
        bounds, lines, records = corpus.layout.link_starts, corpus.link_lines, corpus.link_records
        scores = ranker.decision_function(X, _mask(corpus, lines, records), pair_features=pairs)[lines, records]
        order = np.lexsort((-scores, lines))
        best = order[bounds[:-1][np.diff(bounds) > 0]]
        chosen, peaks = np.zeros(len(lines), bool), np.zeros(corpus.n_lines)
        chosen[best], peaks[lines[best]] = True, scores[best]

        if self.options.rule == "full":
            rival_lines, rivals = self._rivals(batch)
            offered = _mask(corpus, rival_lines, len(batch.facts) + rivals)
            rival_scores = ranker.decision_function(X, offered, pair_features=pairs).tocoo()
            beaten = rival_scores.row[rival_scores.data > peaks[rival_scores.row] + 1e-5]
            chosen &= ~np.isin(lines, beaten)
        grouped = np.array([kind in self.options.together for kind in corpus.types])[corpus.record_types[records]]
        chosen |= _next_best(order, lines, grouped & ~chosen & np.isin(lines, lines[chosen & grouped]))
        masses = np.exp(scores - peaks[lines])
        return Scores(masses / np.bincount(lines, masses)[lines], chosen, partial(self._evidence, corpus))

    def _rivals(self, batch: Batch) -> tuple[Ints, Ints]:
        """Lines, and places in the pool. A line's draws follow from its own text."""
        counts = np.ceil(np.diff(batch.link_starts) * self.ranker.negatives).astype(np.int64)
        if batch.schema.first_edition:  # which drew for the lines in the order of the file
            order = np.argsort(batch.line_numbers)
            lines = np.repeat(order, counts[order])
            draws: Floats = np.random.default_rng(self.ranker.random_state).random(len(lines))
        else:
            lines = np.repeat(np.arange(batch.n_lines), counts)
            seeds = np.array([crc32(line.encode(errors="replace")) for line in batch.lines]) / 2**32
            draws = (seeds[lines] + _GOLDEN_RATIO * spread(np.zeros_like(counts), counts)) % 1
        shares = np.cumsum(self.pool_counts) / self.pool_counts.sum()
        return lines, np.searchsorted(shares, draws, side="right")

    def _evidence(self, corpus: Corpus, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms whose n-grams score highest with its record, and those that it holds."""
        grams, keys, words, evidence = Index(self.ngrams), Index(self.record_keys), list(corpus.words), {}
        for link, record in zip(links.tolist(), corpus.link_records[links].tolist(), strict=True):
            start, stop = corpus.layout.token_starts[corpus.link_lines[link] :][:2]
            line_terms, facts = [words[word] for word in corpus.layout.words[start:stop]], corpus.facts[record]
            columns = [keys[key] for key in record_keys(facts) if key in keys]
            weights = np.zeros(len(line_terms) + 1)
            for place, size, gram in placed_ngrams(line_terms):
                if gram in grams:
                    weights[place : place + size] += self.ranker.coef_[grams[gram], columns].sum() / size
            held = {term for _, value in facts.categories + facts.texts + facts.codes for term in terms(value)}
            held.update(number for _, number in facts.numbers)
            telling = weights[1:] > weights[1:].max(initial=0) / 2
            evidence[link] = {term for term, tells in zip(line_terms, telling, strict=True) if tells or term in held}
        return evidence


def _next_best(order: Ints, lines: Ints, eligible: Mask) -> Mask:
    """In each line, the first of the eligible links in `order`."""
    ranked = order[eligible[order]]
    taken = np.zeros(len(lines), bool)
    taken[ranked[np.unique(lines[ranked], return_index=True)[1]]] = True
    return taken


def _mask(corpus: Corpus, lines: Ints, records: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(lines), bool), (lines, records)), shape=(corpus.n_lines, len(corpus.facts)))
