"""Alignment, parsing and partial labels: python benchmarks/alignment.py [PART...]"""

import argparse
import gzip
import json
import random
import string
import tempfile
import time
from collections import defaultdict
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from common import FLICKR, report, tuplet
from scipy import sparse
from scipy.io import loadmat
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

from tuplet import Aligner, CandidateRanker
from tuplet.evaluation.records import alignment_scores
from tuplet.records.corpus import Corpus
from tuplet.records.ranked import unfitted
from tuplet.records.scenario import read_scenarios
from tuplet.records.schema import Schema
from tuplet.records.settings import Settings

DATA = FLICKR.parent
WIND = ["windSpeed", "windDir", "windChill"]


def read(name):
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def games(opaque=False):
    letters = random.Random(0)
    names = defaultdict(lambda: "".join(letters.choices(string.ascii_lowercase, k=8)))
    found = [read(f"robocup/{year}.jsonl") for year in range(2001, 2005)]
    for scenario in (scenario for game in found for scenario in game if opaque):
        scenario["records"] = [{field: names[value] for field, value in r.items()} for r in scenario["records"]]
    return found


def others(found, game):
    return [scenario for other in found if other is not game for scenario in other]


def paired(answers, scenarios):
    gold = [line for s in scenarios for line in (s["gold"] if isinstance(s["text"], list) else [s["gold"]])]
    return list(zip(answers, gold, strict=True))


def score(name, pairs):
    """F1, and how often the answers given about 0.9 (0.85 to 0.95) are right."""
    scores = alignment_scores(pairs)
    near = [c["id"] in gold for answer, gold in pairs for c in answer["candidates"] if 0.85 <= c["probability"] <= 0.95]
    report(
        name=name,
        f1=scores["f1"],
        top_k=scores["top_k_accuracy"],
        right_at_09=float(np.mean(near or [0])),
        at_09=len(near),
    )


def across_games(name, found, **options):
    pairs = [paired(Aligner(**options).fit(others(found, game)).align(game), game) for game in found]
    score(name, [pair for game in pairs for pair in game])
    score(f"{name}, 2003-04", pairs[2] + pairs[3])


def robocup():
    across_games("RoboCup opaque", games(opaque=True))
    across_games("RoboCup named", games())
    for year, game in enumerate(games(), start=2001):
        score(f"RoboCup {year} alone", paired(Aligner().fit_align(game), game))


def by_command(name, folder, test, *options):
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out.jsonl")
        _, seconds, peak = tuplet(
            "align", DATA / folder / test, "--train", DATA / folder / "train.jsonl.gz", *options, "-o", output
        )
        report(name=name, seconds=seconds, peak_gb=peak)
        score(name, paired(read(str(output)), read(f"{folder}/{test}")))


def weather():
    by_command("Weather test", "weather", "test.jsonl.gz")


def webnlg():
    by_command("WebNLG dev", "webnlg", "dev.jsonl.gz")


def samples():
    train, test = read("weather/train.jsonl.gz"), read("weather/test.jsonl.gz")
    for seed in range(8):
        score(
            f"Weather test, sample {seed}",
            paired(Aligner().fit(random.Random(seed).sample(train, 3000)).align(test), test),
        )


def arank():
    across_games("ARank, RoboCup opaque", games(opaque=True), method="arank", negatives=50, C=1e-2)
    hints = ["--drop", "mode=--", "--rule", "candidates", *(f"--together={kind}" for kind in WIND)]
    by_command(
        "ARank, Weather test", "weather", "test.jsonl.gz", "--method", "arank", "--negatives", 1, "-C", 1e-5, *hints
    )


def parse():
    found, meanings = games(), {row["id"]: row["record"] for row in read("robocup/meanings.jsonl")}
    hits = []
    for game in found:
        meant = [scenario for scenario in game if scenario["id"] in meanings]
        parsed = Aligner().fit(others(found, game)).parse([scenario["text"] for scenario in meant])
        hits.append([best[0]["record"] == meanings[s["id"]] for best, s in zip(parsed, meant, strict=True)])
    report(name="parse", accuracy=100 * np.concatenate(hits).mean(), in_2003_04=100 * np.concatenate(hits[2:]).mean())


def partial_labels():
    for name in ("lost", "msrc-v2"):
        file = loadmat(DATA / f"partial-labels/{name}.mat")
        X, (S, gold) = (
            file["data"],
            (sparse.csr_array(file[key].T).toarray() > 0 for key in ("partial_target", "target")),
        )
        accuracies = []
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            chosen = CandidateRanker().fit(X[train], S[train])
            grid = [CandidateRanker(c=chosen.c_ * 3.0**power).fit(X[train], S[train]) for power in range(-4, 4)]
            accuracies.append([100 * gold[test, ranker.predict(X[test])].mean() for ranker in [chosen, *grid]])
        report(name=name, chosen=np.mean(accuracies, axis=0)[0], best_of_grid=np.mean(accuracies, axis=0)[1:].max())


def arank_speed():
    """The same objective on the same pairs of RoboCup: ours, and LinearSVC on the pairs' difference vectors."""
    scenarios = list(read_scenarios([scenario for game in games(opaque=True)[1:] for scenario in game]))
    corpus = Corpus(scenarios, Schema.infer(record for scenario in scenarios for record in scenario.records))
    ranker = CandidateRanker("hinge", c=100.0, negatives=50, background=1)
    ranker, X, _ = unfitted(corpus, scenarios, ranker).over(corpus, scenarios)
    S = sparse.csr_array((np.ones(len(corpus.link_lines), bool), (corpus.link_lines, corpus.link_records)))
    ranker.fit(X[:50], S[:50])  # loads the compiled loops
    began = time.perf_counter()
    ranker.fit(X, S)
    ours = time.perf_counter() - began

    pairs, vectors, rows, weights = ranker._pairs(S), ranker.label_vectors, [], []
    for row in range(X.shape[0]):
        good, bad = np.split(
            pairs.labels[pairs.starts[row] : pairs.starts[row + 1]], [pairs.splits[row] - pairs.starts[row]]
        )
        rows.append(sparse.kron(X[[row]], vectors[good.repeat(len(bad))] - vectors[np.tile(bad, len(good))], "csr"))
        weights.append(np.full(len(good) * len(bad), 1 / (len(good) * len(bad))))
    differences, weights = sparse.vstack(rows, "csr", dtype=float), np.concatenate(weights)
    signs = np.resize([1, -1], len(weights))
    signed = sparse.csr_matrix(differences.multiply(signs[:, None]))
    signed.indices, signed.indptr = signed.indices.astype(np.int32), signed.indptr.astype(np.int32)

    def objective(w):
        return w @ w / 2 + 1e-2 * weights @ np.maximum(0, 1 - differences @ w)

    reached = objective(ranker.coef_.ravel().astype(float))
    for tol in (10.0, 1.0, 0.1, 0.01):  # the loosest that comes within 1% of ours
        began = time.perf_counter()
        svm = LinearSVC(loss="hinge", C=1e-2, fit_intercept=False, tol=tol).fit(signed, signs, sample_weight=weights)
        theirs = time.perf_counter() - began
        if objective(svm.coef_[0]) <= 1.01 * reached:
            break
    report(
        pairs=len(weights),
        seconds=ours,
        svc_seconds=theirs,
        ratio=theirs / ours,
        objective=reached,
        svc_objective=objective(svm.coef_[0]),
        svc_tol=tol,
    )


def constants():
    """F1 on the data that defaults are chosen on, with each constant halved and doubled."""
    dev, first, second = read("weather/dev.jsonl.gz"), *games()[:2]
    train, texts = random.Random(0).sample(read("weather/train.jsonl.gz"), 3000), read("webnlg/dev.jsonl.gz")
    changes = [{}] + [{f.name: type(f.default)(f.default * by)} for f in fields(Settings) for by in (0.5, 2)]
    for change in changes:
        aligner = Aligner(settings=replace(Settings(), **change))
        sets = {
            "weather": paired(aligner.fit(train).align(dev), dev),
            "robocup": paired(aligner.fit_align(first), first) + paired(aligner.fit_align(second), second),
            "webnlg": paired(aligner.fit_align(texts), texts),
        }
        report(**change, **{name: round(alignment_scores(pairs)["f1"], 1) for name, pairs in sets.items()})


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (robocup, weather, samples, webnlg, parse, arank, arank_speed, partial_labels, constants)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for name in parser.parse_args().parts:
        parts[name]()
