"""The alignment data sets, and the scores of any system on them."""

import random
import string
from collections import defaultdict
from functools import cache

import numpy as np

from benchmarks.common import Score, read, size


def lines_of(scenario):
    return scenario["text"] if isinstance(scenario["text"], list) else [scenario["text"]]


def gold_of(scenario):
    return scenario["gold"] if isinstance(scenario["text"], list) else [scenario["gold"]]


@cache
def games(opaque=False):
    """RoboCup's four. If opaque, as in the paper, a type or a value is random letters."""
    letters = random.Random(0)
    names = defaultdict(lambda: "".join(letters.choices(string.ascii_lowercase, k=8)))
    found = [read(f"robocup/{year}.jsonl")[: size(None, 40)] for year in range(2001, 2005)]
    for scenario in (scenario for game in found for scenario in game if opaque):
        scenario["records"] = [{field: names[value] for field, value in r.items()} for r in scenario["records"]]
    return found


def folds(opaque=False):
    """(three games, the fourth), for each game."""
    return [([s for other in games(opaque) if other is not game for s in other], game) for game in games(opaque)]


@cache
def part(name, split):
    return read(f"{name}/{size(split, 'dev')}.jsonl.gz")[: size(None, 25)]


def sample(scenarios, count, seed=0):
    return random.Random(seed).sample(scenarios, min(count, len(scenarios)))


def answered(alignments):
    """Tuplet's results in the form that `scores` takes."""
    return [(line["aligned"], [candidate["id"] for candidate in line["candidates"]]) for line in alignments]


def scores(scenarios, answers):
    """From each line's chosen records, and all of its candidates best first. The units are the scenarios."""
    counts, answers = np.zeros((len(scenarios), 5)), iter(answers)
    for row, scenario in zip(counts, scenarios, strict=True):
        for gold, (chosen, ranked) in zip(map(set, gold_of(scenario)), answers, strict=False):
            top = len(gold.intersection(ranked[: len(gold)])) / max(len(gold), 1)
            row += len(gold.intersection(chosen)), len(chosen), len(gold), top, bool(gold)
    right, said, true, top, lines = counts.T
    return {
        "F1": Score.ratio(2 * right, said + true),
        "Precision": Score.ratio(right, said),
        "Recall": Score.ratio(right, true),
        "Top-k accuracy": Score.ratio(top, lines),
    }
