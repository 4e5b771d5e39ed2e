"""The default aligner on twelve public sets, each with no labels; and what fifty answers add."""

import random
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import common
from benchmarks.common import read, size
from benchmarks.text_peers import best_rule, decided
from benchmarks.texts import answered, gold_of, lines_of, scores
from benchmarks.tf_idf_align import record_text, similarities
from recipes import scorer
from tuplet import Aligner, teaching_order

UNTOUCHED = ["hockey", "nba", "itrust"]
TEN = [*scorer.PUBLIC, *UNTOUCHED]
ANSWERS = 50


@cache
def scenarios_of(name):
    """A slice has a few lines of a few scenarios."""
    scenarios = read(f"alignment/{name}.jsonl.gz")[: size(None, 6)]
    cut = slice(size(None, 10))
    return [s | {"id": n, "text": lines_of(s)[cut], "gold": gold_of(s)[cut]} for n, s in enumerate(scenarios)]


@cache
def _trained_without(name):
    return scorer.train(without=[name])


@contextmanager
def scorer_that_never_saw(name):
    if common.SLICE or name not in scorer.PUBLIC:
        yield
        return
    with patch("tuplet.records.methods.built_in_scorer", return_value=_trained_without(name)):
        yield


def by_line(scenarios, answers):
    """The scores, with lines as the units where the scenarios are too few to resample."""
    if len(scenarios) >= 30:
        return scores(scenarios, answers)
    return scores([{"text": "", "gold": ids} for scenario in scenarios for ids in scenario["gold"]], answers)


def tf_idf(scenarios):
    texts = [text for s in scenarios for text in [*s["text"], *map(record_text, s["records"])]]
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit(list(dict.fromkeys(texts)))
    return similarities(grams.transform, scenarios)


def bm25(scenarios):
    import bm25s

    def words(texts):
        return bm25s.tokenize(texts, return_ids=False, token_pattern=r"\w+", show_progress=False)

    records = {record_text(record): None for scenario in scenarios for record in scenario["records"]}
    places = {text: place for place, text in enumerate(records)}
    index, by_lines = bm25s.BM25(), []
    index.index(words(list(places)), show_progress=False)
    for scenario in scenarios:
        own = [places[record_text(record)] for record in scenario["records"]]
        for query in words(scenario["text"]):
            by_lines.append(index.get_scores_from_ids(index.get_tokens_ids(query))[own])
    return by_lines


def fuzzy_join(scenarios):
    """It gives each line its nearest record, so every other scores −∞."""
    import pandas
    import skrub

    by_lines = []
    for scenario in scenarios:
        right = pandas.DataFrame({"record": map(record_text, scenario["records"])}).reset_index()
        left = pandas.DataFrame({"text": scenario["text"]})
        joined = skrub.fuzzy_join(
            left, right, left_on="text", right_on="record", add_match_info=True, ref_dist="no_rescaling"
        )
        for place, distance in zip(joined["index"], joined["skrub_Joiner_distance"], strict=True):
            by_lines.append(np.where(np.arange(len(right)) == place, -distance, -np.inf))
    return by_lines


PEERS = {"TF-IDF": tf_idf, "`bm25s`": bm25, "`skrub.fuzzy_join`": fuzzy_join}


def _row(name):
    scenarios = scenarios_of(name)
    f1, details = _aligned(name, Aligner())
    peers = {}
    for label, peer in PEERS.items():
        peer_scores = peer(scenarios)
        _, rule = best_rule(scenarios, peer_scores)
        peers[label] = by_line(scenarios, decided(peer_scores, rule))["F1"].value
    return {"Set": f"`{name}`", "Tuplet": f1} | peers | details


def _one_to_one_row(name):
    f1, details = _aligned(name, Aligner(one_to_one=True))
    return {"Set": f"`{name}`, `--one-to-one`", "Tuplet": f1} | details


def _aligned(name, aligner):
    """The aligner's F1 on a set, and further columns on how far it can be believed."""
    scenarios = scenarios_of(name)
    with scorer_that_never_saw(name):
        results = aligner.fit_align(scenarios)
    gold = [ids for scenario in scenarios for ids in scenario["gold"]]
    is_right = []
    for line, ids in zip(results, gold, strict=True):
        is_right += [candidate["id"] in ids for candidate in line["candidates"] if candidate["probability"] > 0.9]
    details = {
        "Right, of links over 0.9": 100 * sum(is_right) / len(is_right) if is_right else "none",
        "Trust": f"{aligner.trust:.0%}",
    }
    return by_line(scenarios, answered(results))["F1"].cell, details


def _mean(label, rows):
    peers = {peer: float(np.mean([row[peer] for row in rows])) for peer in PEERS}
    return {"Set": label, "Tuplet": float(np.mean([row["Tuplet"][0] for row in rows]))} | peers


def unseen_tables():
    tuned = [_row(name) for name in size(scorer.PUBLIC, ["sgd"])]
    untouched = [_row(name) for name in size(UNTOUCHED, ["nba"])]
    catalogues = [_row("dblp-acm"), _row("abt-buy"), _one_to_one_row("abt-buy")]
    return {
        "sets that chose the defaults": [*tuned, _mean("Mean", tuned), catalogues[0]],
        "sets that chose nothing": [*untouched, _mean("Mean", untouched), *catalogues[1:]],
        "ten sets": [_mean("The ten, without the two catalogues", tuned + untouched)],
    }


def gain(name, before, asked):
    """In F1 on the lines that were not asked about."""
    scenarios = scenarios_of(name)
    gold = [ids for scenario in scenarios for ids in scenario["gold"]]
    known = [{"id": before[n]["id"], "line": before[n]["line"], "aligned": gold[n], "settled": True} for n in asked]
    after = Aligner().fit_align(scenarios, known)
    others = sorted(set(range(len(gold))) - set(asked))
    lines = [{"text": "", "gold": gold[n]} for n in others]
    f1_before, f1_after = (scores(lines, answered(run[n] for n in others))["F1"].value for run in (before, after))
    return f1_after - f1_before


def answers():
    rows, count = [], size(ANSWERS, 5)
    for name in size(TEN, ["sgd"]):
        with scorer_that_never_saw(name):
            before = Aligner().fit_align(scenarios_of(name))
            gains = {
                "At random": gain(name, before, random.Random(0).sample(range(len(before)), count)),
                "In the queue's order": gain(name, before, teaching_order(before)[:count]),
            }
        rows.append({"Set": f"`{name}`", "Lines": len(before), **gains})
    mean = {column: float(np.mean([row[column] for row in rows])) for column in gains}
    for row in [*rows, mean]:
        row.update({column: f"{row[column]:+z.1f}".replace("-", "−") for column in gains})
    return {"answers": [*rows, {"Set": "Mean", **mean}]}
