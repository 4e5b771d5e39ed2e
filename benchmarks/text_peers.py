"""What a practitioner would otherwise pick for text beside records.

A peer is fitted to training scenarios, and gives a function from scenarios to their scores under each of its settings:
for each line, an array over its scenario's records.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.common import size
from benchmarks.texts import gold_of, lines_of, sample
from benchmarks.tf_idf_align import record_text, similarities
from tuplet import CandidateRanker
from tuplet.records.batch import make_batch
from tuplet.records.corpus import Corpus
from tuplet.records.profiling import infer_schema
from tuplet.records.ranker.model import RankerMethod
from tuplet.records.scenario import read_scenarios


def vectorizer(train, analyzer):
    texts = [text for s in train for text in [*lines_of(s), *map(record_text, s["records"])]]
    grams = (1, 2) if analyzer == "word" else (3, 5)
    return TfidfVectorizer(analyzer=analyzer, ngram_range=grams, sublinear_tf=True).fit(list(dict.fromkeys(texts)))


def tf_idf(train):
    fitted = {analyzer: vectorizer(train, analyzer) for analyzer in ("word", "char_wb")}
    return lambda scenarios: {name: similarities(words.transform, scenarios) for name, words in fitted.items()}


@cache
def _sentence_model():
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()


def _embed_sentences(texts):
    import torch

    (tokenizer, model), order = _sentence_model(), np.argsort([len(text) for text in texts])
    found = np.zeros((len(texts), model.config.hidden_size), np.float32)
    for batch in np.array_split(order, 1 + len(texts) // 128):
        tokens = tokenizer([texts[at] for at in batch], padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][:, :, None]).sum(dim=1)
        found[batch] = torch.nn.functional.normalize(sums).numpy()
    return found


def sentence_embeddings(train):
    return lambda scenarios: {"all-MiniLM-L6-v2": similarities(_embed_sentences, scenarios)}


def lightgbm_ranker(train):
    """LambdaRank of a line's candidates over records drawn from all, on the features that ARank has."""
    from lightgbm import Dataset
    from lightgbm import train as boost

    scenarios = list(read_scenarios(sample(train, 2000)))
    batch = make_batch(scenarios, schema := infer_schema(scenarios), {})
    corpus, vocabularies = Corpus(batch, batch.facts), RankerMethod(CandidateRanker())
    vocabularies.choose_features(batch)

    def features(corpus, batch, lines, records):
        ranker, X, pairs = vocabularies.bind(corpus, batch)
        parts = [X[:, :500][lines], ranker.label_vectors[:, :200][records], pairs(lines, records)]
        return sparse.csr_matrix(sparse.hstack(parts, dtype=np.float32))

    sizes = np.diff(corpus.layout.link_starts)
    draws = (sizes > 0) * 20
    lines = np.concatenate([corpus.link_lines, np.repeat(np.arange(len(sizes)), draws)])
    records = np.concatenate([corpus.link_records, np.random.default_rng(0).choice(corpus.layout.records, draws.sum())])
    order = np.argsort(lines, kind="stable")
    rows = features(corpus, batch, lines[order], records[order])
    table = Dataset(rows, order < len(corpus.link_lines), group=(sizes + draws)[sizes > 0], free_raw_data=False)
    shared = {"objective": "lambdarank", "verbose": -1, "seed": 0, "deterministic": True, "force_row_wise": True}
    models = {leaves: boost(shared | {"num_leaves": leaves}, table, size(600, 5)) for leaves in (3, 8, 48)}

    def system(given):
        batch = make_batch(scenarios := list(read_scenarios(given)), schema, {})
        rows, found = features(Corpus(batch, batch.facts), batch, batch.link_lines, batch.link_records), {}
        places = np.split(batch.link_rows, cuts := batch.link_starts[1:-1])
        for (leaves, model), trees in product(models.items(), (50, 200, 600)):
            by_line = [np.full(s.n_candidates, -np.inf) for s in scenarios for _ in s.lines]
            predicted = np.split(model.predict(rows, num_iteration=trees), cuts)
            for line, at, values in zip(batch.line_numbers, places, predicted, strict=True):
                by_line[line][at] = values
            found[f"{leaves} leaves, {trees} trees"] = by_line
        return found

    return system


PEERS = {"TF-IDF matching": tf_idf, "Sentence embeddings": sentence_embeddings, "LightGBM ranker": lightgbm_ranker}


def _padded(rows, fill):
    table = np.full((len(rows), max(map(len, rows))), fill)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


class Rule(NamedTuple):
    """A line takes up to `most` records that score `least` or more, within `gap` of its best."""

    most: int
    least: float
    gap: float

    def takes(self, table, ranks):
        is_close = table >= table.max(axis=1, keepdims=True) - self.gap
        return (ranks < self.most) & (table >= self.least) & is_close


def best_rule(scenarios, by_line):
    """The highest F1 that a rule gets with gold in view, and that rule."""
    table = _padded(by_line, -np.inf)
    gold = [ids for scenario in scenarios for ids in gold_of(scenario)]
    truth = _padded([np.isin(np.arange(len(row)), ids) for row, ids in zip(by_line, gold, strict=True)], False)
    ranks = np.argsort(np.argsort(-table, axis=1, kind="stable"), axis=1)

    def f1(rule):
        taken = rule.takes(table, ranks)
        return 2 * (taken & truth).sum() / (taken.sum() + truth.sum())

    tops = table.max(axis=1)
    floors = np.quantile(tops[np.isfinite(tops)], [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
    gaps = table[np.isfinite(table)].std() * np.array([0.1, 0.25, 0.5, 1, 1.5, 2, 3, 100])
    rules = [Rule(1, least, 0) for least in floors]
    rules += [Rule(*setting) for setting in product((2, 3, 7), floors, gaps)]
    best = max(rules, key=f1)
    return f1(best), best


def decided(by_line, rule):
    """For each line, the chosen records, and all of them best first."""
    table = _padded(by_line, -np.inf)
    order = np.argsort(-table, axis=1, kind="stable")
    taken = rule.takes(table, np.argsort(order, axis=1))
    answers = []
    for row, ranked, is_taken in zip(by_line, order.tolist(), taken.tolist(), strict=True):
        answers.append(([record for record in ranked if is_taken[record]], ranked[: len(row)]))
    return answers
