"""Alignment by a `CandidateRanker`, with the paper's two decision rules."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.estimators.candidate_ranker import CandidateRanker
from tuplet.progress import Progress
from tuplet.records.corpus import Corpus, Index
from tuplet.records.features import (
    PairFeatures,
    commonest,
    indicators,
    ngrams,
    placed_ngrams,
    record_keys,
    shared_ngrams,
)
from tuplet.records.scenario import MAX_CANDIDATES, Record, Scenario
from tuplet.records.schema import Schema
from tuplet.text.terms import value_terms

_MOST_WEIGHTS = 4_000_000  # n-grams × record features
_MOST_RECORD_FEATURES = 1000


@dataclass
class Ranked:
    ranker: CandidateRanker  # without its classes, which each corpus brings
    ngrams: list[str]
    record_keys: list[Any]
    numeric: list[Any]
    categorical: list[str]
    pool: list[Record]  # training records, to draw rivals from
    pool_counts: Ints

    def align(
        self, scenarios: Sequence[Scenario], schema: Schema, rule: str, together: Sequence[str]
    ) -> tuple[Corpus, Floats, Mask]:
        """The corpus, and for each link a softmax over its line's candidates, and whether the rule takes it."""
        pool = Scenario(None, [], self.pool, range(len(self.pool)))
        corpus = Corpus([*scenarios, pool], schema)
        ranker, X, pairs = self.over(corpus, scenarios)
        bounds, lines, records = corpus.layout.link_starts, corpus.link_lines, corpus.link_records
        if not len(lines):
            return corpus, np.zeros(0), np.zeros(0, bool)
        scores = ranker.decision_function(X, _mask(corpus, lines, records), pair_features=pairs)[lines, records]
        order = np.lexsort((-scores, lines))
        best = order[bounds[:-1][np.diff(bounds) > 0]]
        chosen, peaks = np.zeros(len(lines), bool), np.zeros(corpus.n_lines)
        chosen[best], peaks[lines[best]] = True, scores[best]
        if rule == "full":
            counts = np.ceil(np.diff(bounds) * ranker.negatives).astype(int)
            known = corpus.layout.records[corpus.layout.candidate_starts[-2] :]
            drawn = np.random.default_rng(ranker.random_state).choice(
                known, counts.sum(), p=self.pool_counts / self.pool_counts.sum()
            )
            rivals = ranker.decision_function(
                X, _mask(corpus, np.repeat(np.arange(corpus.n_lines), counts), drawn), pair_features=pairs
            ).tocoo()
            chosen &= ~np.isin(lines, rivals.row[rivals.data > peaks[rivals.row]])
        grouped = np.array([kind in together for kind in corpus.types])[corpus.record_types[records]]
        rest = order[(grouped & ~chosen & np.isin(lines, lines[chosen & grouped]))[order]]
        chosen[rest[np.unique(lines[rest], return_index=True)[1]]] = True
        masses = np.exp(scores - peaks[lines])
        return corpus, masses / np.bincount(lines, masses)[lines], chosen

    def evidence(self, corpus: Corpus, links: Ints) -> dict[int, set[Any]]:
        """For each of these links, the terms whose n-grams score highest with its record, and those that it holds."""
        grams, keys, words, found = Index(self.ngrams), Index(self.record_keys), list(corpus.words), {}
        for link, record in zip(links.tolist(), corpus.link_records[links].tolist(), strict=True):
            start, stop = corpus.layout.token_starts[corpus.link_lines[link] :][:2]
            said, facts = [words[word] for word in corpus.layout.words[start:stop]], corpus.facts[record]
            columns = [keys[key] for key in record_keys(facts) if key in keys]
            weights = np.zeros(len(said) + 1)
            for at, size, gram in placed_ngrams(said):
                if gram in grams:
                    weights[at : at + size] += self.ranker.coef_[grams[gram], columns].sum() / size
            held = {term for _, value in facts.categories + facts.texts for term in value_terms(value)}
            held.update(number for _, number in facts.numbers)
            bar = max(weights[1:].max(initial=0) / 2, 0)
            found[link] = {term for term, weight in zip(said, weights[1:], strict=True) if weight > bar or term in held}
        return found

    def over(
        self, corpus: Corpus, scenarios: Sequence[Scenario]
    ) -> tuple[CandidateRanker, sparse.csr_array, PairFeatures]:
        """The ranker with the corpus's records as its classes, the lines' features, and the pairs'."""
        ranker = copy(self.ranker)
        ranker.label_vectors = indicators(map(record_keys, corpus.facts), self.record_keys)
        ranker.classes_ = np.arange(len(corpus.facts))
        X = indicators((ngrams(line) for scenario in scenarios for line in scenario.lines), self.ngrams)
        return ranker, X, PairFeatures(corpus, self.numeric, self.categorical)


def _mask(corpus: Corpus, lines: Ints, records: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(lines), bool), (lines, records)), shape=(corpus.n_lines, len(corpus.facts)))


def unfitted(corpus: Corpus, scenarios: Sequence[Scenario], ranker: CandidateRanker) -> Ranked:
    """The vocabularies of a training corpus."""
    keys = commonest(map(record_keys, corpus.facts), _MOST_RECORD_FEATURES)
    grams = shared_ngrams((scenario.lines for scenario in scenarios), _MOST_WEIGHTS // len(keys))
    numeric = sorted({(facts.type, field) for facts in corpus.facts for field, _ in facts.numbers})
    categorical = sorted({field for facts in corpus.facts for field, _ in facts.categories})
    layout = corpus.layout
    sample = np.random.default_rng(ranker.random_state).permutation(len(layout.records))[:MAX_CANDIDATES]
    records, counts = np.unique(layout.records[sample], return_counts=True)
    pool = [corpus.schema.record(corpus.facts[record]) for record in records]
    return Ranked(ranker, grams, keys, numeric, categorical, pool, counts)


def fit_ranked(
    corpus: Corpus, scenarios: Sequence[Scenario], known: Ints, ranker: CandidateRanker, progress: Progress
) -> Ranked:
    """A line with confirmed links has those as its only candidates."""
    model = unfitted(corpus, scenarios, ranker)
    kept = ~np.isin(corpus.link_lines, corpus.link_lines[known])
    kept[known] = True
    ranker, X, pairs = model.over(corpus, scenarios)
    candidates = _mask(corpus, corpus.link_lines[kept], corpus.link_records[kept])
    model.ranker = ranker.fit(X, candidates, pair_features=pairs, groups=corpus.line_scenarios, progress=progress)
    ranker.label_vectors = None
    del ranker.classes_, ranker.background_
    return model
