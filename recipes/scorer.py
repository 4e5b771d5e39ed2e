"""Train the aligner's built-in scorer on the pair features: TUPLET_DATA=FOLDER python -m recipes.scorer

It needs LightGBM (pip install lightgbm), and the public sets that src/tuplet/models/scorer.md lists.
"""

import argparse
import gzip
import json
import os
import random
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recipes.generated_links import Scenario, generated_sets
from recipes.link_variants import variants, with_list_of_lines
from tuplet.core.arrays import Floats, Mask
from tuplet.records.batch import make_batch
from tuplet.records.matching.features import FEATURES, LinkFeatures
from tuplet.records.matching.scorer import ALL_LEAVES, BUILT_IN_SCORER, LEAVES, Scorer, write_scorer
from tuplet.records.matching.spelling import line_frequencies
from tuplet.records.profiling import infer_schema
from tuplet.records.scenario import read_scenarios

if TYPE_CHECKING:
    import lightgbm

# Each source's weight. tatqa's gold marks the rows of a question's answer, which the question need not describe.
PUBLIC = {"sgd": 1, "multiwoz": 1, "e2e": 1, "fetaqa": 1, "changelog": 1, "ardoco": 1, "tatqa": 0.5}
GENERATED = 0.4
AGAINST = {name for name, feature in FEATURES.items() if feature.is_against}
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
    """Training examples, one for each link."""

    features: dict[str, Floats]
    linked: Mask
    weights: Floats


class Split(NamedTuple):
    tree: int
    feature: str
    threshold: float
    left_leaves: int  # as bits


def train(without: Collection[str] = ()) -> Scorer:
    """A scorer that is trained on the generated sets, and on the public ones except those named."""
    import lightgbm

    sets = list(generated_rows())
    for name in PUBLIC:
        if name not in without:
            sets += public_rows(name)
    names = list(FEATURES)
    table = lightgbm.Dataset(
        np.vstack([np.column_stack([rows.features[name] for name in names]) for rows in sets]),
        np.concatenate([rows.linked for rows in sets]),
        weight=np.concatenate([rows.weights for rows in sets]),
    )
    directions = [-1 if name in AGAINST else 1 for name in names]
    booster = lightgbm.train(SETTINGS | {"monotone_constraints": directions}, table, TREES)
    return from_lightgbm(booster, names)


@cache
def generated_rows() -> list[Rows]:
    return [rows for sets in generated_sets().values() for rows in weighted(sets, GENERATED)]


@cache
def public_rows(name: str) -> list[Rows]:
    """The rows of a public set and of its variants, which get half of its weight."""
    path = Path(os.environ["TUPLET_DATA"], f"alignment/{name}.jsonl.gz")
    with gzip.open(path, "rt", encoding="utf-8") as file:
        scenarios = [json.loads(line) for line in file]
    half = PUBLIC[name] / 2
    return weighted([scenarios], half) + weighted(variants(scenarios, random.Random(name)), half)


def weighted(sets: Iterable[list[Scenario]], weight: float) -> list[Rows]:
    """The rows of these sets. Together they count as `weight`, which they divide by the roots of their true links."""
    unweighted = [link_rows(scenarios) for scenarios in sets]
    roots = np.sqrt([max(rows.linked.sum(), 1) for rows in unweighted])
    return [
        rows._replace(weights=1000 * weight * rows.weights / (root * roots.sum()))
        for rows, root in zip(unweighted, roots, strict=True)
    ]


def link_rows(scenarios: list[Scenario]) -> Rows:
    """The links of one set. Of those that are plainly wrong a tenth are kept, and stand for all."""
    parsed = list(read_scenarios(scenarios))
    batch = make_batch(parsed, infer_schema(parsed), {})
    blocks = list(LinkFeatures(batch, line_frequencies(batch.spelling))())
    features = {name: np.concatenate([block[name] for block in blocks]) for name in FEATURES}

    gold = [records for scenario in scenarios for records in with_list_of_lines(scenario)["gold"]]
    links = zip(batch.line_numbers[batch.link_lines].tolist(), batch.link_rows.tolist(), strict=True)
    linked = np.array([record in gold[line] for line, record in links])

    is_easy = ~linked & ((features["cosine_ratio"] < 0.4) | (features["standing"] < 0))
    kept = ~is_easy | (np.random.default_rng(0).random(len(is_easy)) < 0.1)
    kept_features = {name: values[kept] for name, values in features.items()}
    return Rows(kept_features, linked[kept], weights=np.where(is_easy[kept], 10.0, 1.0))


def from_lightgbm(booster: "lightgbm.Booster", names: Sequence[str]) -> Scorer:
    """LightGBM's trees as a `Scorer`. `names` are those of the booster's columns."""
    trees = booster.dump_model()["tree_info"]
    leaf_values = np.zeros((len(trees), LEAVES))
    splits: list[Split] = []
    for number, tree in enumerate(trees):
        leaves: list[float] = []
        _flatten(tree["tree_structure"], number, names, leaves, splits)
        leaf_values[number, : len(leaves)] = leaves

    thresholds, open_leaves = {}, {}
    for name in sorted({split.feature for split in splits}):
        its_splits = [split for split in splits if split.feature == name]
        thresholds[name] = np.unique([split.threshold for split in its_splits])
        open_leaves[name] = np.full((len(thresholds[name]) + 1, len(trees)), ALL_LEAVES, np.uint8)
        for split in its_splits:
            first_over = np.searchsorted(thresholds[name], split.threshold) + 1
            open_leaves[name][first_over:, split.tree] &= ALL_LEAVES - split.left_leaves
    return Scorer(thresholds, open_leaves, leaf_values)


def _flatten(node: dict[str, Any], tree: int, names: Sequence[str], leaves: list[float], splits: list[Split]) -> int:
    """Append the leaves and the splits under a node, from left to right. Return those leaves, as bits."""
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return 1 << (len(leaves) - 1)
    left = _flatten(node["left_child"], tree, names, leaves, splits)
    right = _flatten(node["right_child"], tree, names, leaves, splits)
    splits.append(Split(tree, names[node["split_feature"]], node["threshold"], left))
    return left | right


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes.scorer", description=__doc__)
    parser.add_argument(
        "--generated-only", action="store_true", help="Use no public data. The scorer will do for trying out a feature."
    )
    arguments = parser.parse_args()
    if find_spec("lightgbm") is None:
        parser.error("it needs LightGBM: pip install lightgbm")
    if not arguments.generated_only and "TUPLET_DATA" not in os.environ:
        parser.error("set TUPLET_DATA to the folder that docs/benchmarks.md describes, or pass --generated-only")
    scorer = train(without=PUBLIC if arguments.generated_only else ())
    write_scorer(BUILT_IN_SCORER, scorer)
    unused = [name for name in FEATURES if name not in scorer.thresholds]
    print(f"Wrote {BUILT_IN_SCORER}. Features that no tree splits on: {', '.join(unused) or 'none'}.")


if __name__ == "__main__":
    main()
