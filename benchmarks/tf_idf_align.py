"""TF-IDF matching as a command, to time: python -m benchmarks.tf_idf_align VECTORIZER SCENARIOS OUTPUT

It imports no more than it needs, so that its start-up is fair.
"""

import json
import pickle
import sys
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.texts import lines_of
from tuplet.records.layouts import alignment_layout
from tuplet.results.files import write_results
from tuplet.text.terms import terms


@cache
def _spelt(values):
    return " ".join(term if isinstance(term, str) else f"{term:g}" for value in values for term in terms(value))


def record_text(record):
    """Its values, with "badPass" and "South_Africa" as words."""
    return _spelt(tuple(map(str, record.values())))


def similarities(embed, scenarios):
    """Cosines, given a function from texts to unit vectors. Each distinct text is embedded once."""
    numbers = {}
    lines = [[numbers.setdefault(line, len(numbers)) for line in lines_of(s)] for s in scenarios]
    records = [[numbers.setdefault(record_text(r), len(numbers)) for r in s["records"]] for s in scenarios]
    vectors, found = embed(list(numbers)), []
    for start in range(0, len(scenarios), 20):  # one product for 20 scenarios is quicker than 20 small ones
        pairs = list(zip(lines[start : start + 20], records[start : start + 20], strict=True))
        left, right = (np.unique(np.concatenate(side)).astype(int) for side in zip(*pairs, strict=True))
        block = vectors[left] @ vectors[right].T
        block = block.toarray() if sparse.issparse(block) else block
        found += [
            row for rows, columns in pairs for row in block[left.searchsorted(rows)][:, right.searchsorted(columns)]
        ]
    return found


def matches(words, scenarios):
    by_line = iter(similarities(words.transform, scenarios))
    for scenario in scenarios:
        for line, (text, row) in enumerate(zip(lines_of(scenario), by_line, strict=False)):
            scores, records = row.round(6).tolist(), scenario["records"]
            ranked = np.argsort(-row).tolist()
            candidates = [{"id": at, "probability": scores[at], "record": records[at]} for at in ranked]
            yield {"id": scenario["id"], "line": line, "text": text, "aligned": ranked[:1], "candidates": candidates}


if __name__ == "__main__":
    words, scenarios, output = map(Path, sys.argv[1:])
    with scenarios.open(encoding="utf-8") as file:
        write_results(
            matches(pickle.loads(words.read_bytes()), list(map(json.loads, file))), alignment_layout(), output
        )
