"""Train the aligner's built-in scorer: python -m recipes.scorer

It needs LightGBM, and the public data in $TUPLET_DATA. The model card lists the sets.
"""

import gzip
import json
import os
import random
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.generated_links import generated_sets
from recipes.link_variants import variants
from tuplet.io.model_file import BUILT_IN
from tuplet.records.batch import make_batch
from tuplet.records.matching.features import LinkFeatures
from tuplet.records.matching.scorer import LEAVES, Scorer
from tuplet.records.matching.spelling import line_frequencies
from tuplet.records.profiling import infer_schema
from tuplet.records.scenario import read_scenarios

# Each source's weight. tatqa's gold marks the rows of a question's answer, which the question need not describe.
PUBLIC = {"sgd": 1, "multiwoz": 1, "e2e": 1, "fetaqa": 1, "changelog": 1, "ardoco": 1, "tatqa": 0.5}
GENERATED = 0.4
# A link can only get less likely as one of these grows, and likelier as any other feature does.
AGAINST = {"missing", "numbers_missing", "values_missing", "contradicted", "candidates"}
SETTINGS = {
    "objective": "binary",
    "num_leaves": LEAVES,
    "learning_rate": 0.15,
    "max_bin": 63,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 10,
    "feature_fraction": 0.4,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
TREES = 96


class Rows(NamedTuple):
    features: dict[str, np.ndarray]
    linked: np.ndarray
    weights: np.ndarray


def link_rows(scenarios):
    """The links of one set. Of those that are plainly wrong, a tenth stand for all."""
    read = list(read_scenarios(scenarios))
    batch = make_batch(read, infer_schema(read), {})
    parts = list(LinkFeatures(batch, line_frequencies(batch.spelling))())
    features = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    gold = [ids for s in scenarios for ids in (s["gold"] if isinstance(s["text"], list) else [s["gold"]])]
    links = zip(batch.line_numbers[batch.link_lines].tolist(), batch.link_rows.tolist(), strict=True)
    linked = np.array([row in gold[line] for line, row in links])
    easy = ~linked & ((features["cosine_ratio"] < 0.4) | (features["standing"] < 0))
    kept = ~easy | (np.random.default_rng(0).random(len(easy)) < 0.1)
    return Rows(
        {name: values[kept] for name, values in features.items()}, linked[kept], np.where(easy[kept], 10.0, 1.0)
    )


def weighted(sets, weight):
    """The sets' rows, where a set counts as the root of its true links, and all together as `weight`."""
    rows = [link_rows(scenarios) for scenarios in sets]
    roots = np.sqrt([max(part.linked.sum(), 1) for part in rows])
    return [
        part._replace(weights=1000 * weight * part.weights / (root * roots.sum()))
        for part, root in zip(rows, roots, strict=True)
    ]


@cache
def rows_by_source():
    sources = {name: weighted(sets, GENERATED) for name, sets in generated_sets().items()}
    for name, weight in PUBLIC.items():
        with gzip.open(Path(os.environ["TUPLET_DATA"], f"alignment/{name}.jsonl.gz"), "rt", encoding="utf-8") as file:
            scenarios = [json.loads(line) for line in file]
        sources[name] = weighted([scenarios], weight / 2) + weighted(
            variants(scenarios, random.Random(name)), weight / 2
        )
    return sources


def train(without=None):
    """A scorer, from every source but the set named."""
    import lightgbm

    parts = [part for name, source in rows_by_source().items() if name != without for part in source]
    names = list(parts[0].features)
    table = lightgbm.Dataset(
        np.vstack([np.column_stack([part.features[name] for name in names]) for part in parts]),
        np.concatenate([part.linked for part in parts]),
        weight=np.concatenate([part.weights for part in parts]),
    )
    directions = [-1 if name in AGAINST else 1 for name in names]
    return from_lightgbm(lightgbm.train(SETTINGS | {"monotone_constraints": directions}, table, TREES), names)


def from_lightgbm(booster, names):
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    leaf_values, splits = np.zeros((len(trees), LEAVES)), []
    leaves_seen = Counter()

    def visit(tree, node):
        """The bits of the leaves under a node."""
        if "leaf_value" in node:
            leaf_values[tree, leaves_seen[tree]] = node["leaf_value"]
            leaves_seen[tree] += 1
            return 1 << (leaves_seen[tree] - 1)
        left = visit(tree, node["left_child"])
        splits.append((names[node["split_feature"]], node["threshold"], tree, left))
        return left | visit(tree, node["right_child"])

    for tree, root in enumerate(trees):
        visit(tree, root)
    used = sorted({name for name, *_ in splits})
    thresholds = {name: np.unique([split[1] for split in splits if split[0] == name]) for name in used}
    open_leaves = {name: np.full((len(edges) + 1, len(trees)), 255, np.uint8) for name, edges in thresholds.items()}
    for name, threshold, tree, left in splits:
        open_leaves[name][np.searchsorted(thresholds[name], threshold) + 1 :, tree] &= 255 - left
    return Scorer(thresholds, open_leaves, leaf_values)


if __name__ == "__main__":
    train().save(BUILT_IN / "scorer.safetensors")
