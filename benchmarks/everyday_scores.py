"""Everyday photos (COCO, rare subjects and places), and the scores of what a system says of them."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from benchmarks import flickr
from benchmarks.common import Score, data, size
from tuplet.photos.keywords import keywords
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import noun_lemma, verb_lemma

# The keywords that fit each class of places. Model-labelled, before any model was run on the photos.
_FITTING = {
    "art gallery": "gallery art_gallery museum art artwork painting exhibit exhibition sculpture canvas",
    "computer room": """computer monitor desktop laptop keyboard pc workstation lab office classroom desk
        computer_monitor desktop_computer""",
    "garden": "garden flower plant shrub bush hedge lawn park yard backyard botanical_garden greenery foliage",
    "ice skating": "ice rink skate skater ice_rink skating_rink hockey ice_skate",
    "library": "library book bookshelf bookcase shelf bookstore reading_room",
    "mountain": "mountain peak hill mountaintop mountainside mountain_range ridge cliff valley volcano glacier summit",
    "ocean": "ocean sea water wave beach shore coast surf seascape",
    "tennis court": "tennis court racket racquet net tennis_court",
}


def rows_of(name):
    with data(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def grouped(name, key, value):
    groups = defaultdict(list)
    for row in rows_of(name):
        groups[row[key]].append(row[value])
    return dict(groups)


def vectors_of(paths):
    return np.array([photo.vector for photo in flickr.encoder().encode(paths)], np.float32)


def lemmas(captions):
    """Every label that these captions name: each word as a noun and as a verb, and each pair of words."""
    named = set()
    for caption in captions:
        words = tokens.words(caption.lower())
        named.update(words, map(noun_lemma, words), map(verb_lemma, words))
        named.update(f"{first} {noun_lemma(second)}" for first, second in pairwise(words))
    return named


@dataclass
class Coco:
    captions: dict[str, list[str]]

    @cached_property
    def paths(self):
        return [data("coco/photos") / name for name in self.captions]

    @cached_property
    def vectors(self):
        return vectors_of(self.paths)

    @cached_property
    def named(self):
        return list(map(lemmas, self.captions.values()))

    @cached_property
    def nobody(self):
        objects = grouped("coco/objects.csv", "image", "object")
        return np.array([name in objects and "person" not in objects[name] for name in self.captions])

    def scores(self, labellings):
        best = [result["tuples"][0]["labels"] for result in labellings]
        filled = [set(filter(None, labels.values())) for labels in best]
        invented = np.array([labels["actor"] in lexicon.PEOPLE for labels in best])
        return {
            "Subject": Score.ratio([labels["actor"] in named for labels, named in zip(best, self.named, strict=True)]),
            "True": Score.ratio([bool(said) and said <= named for said, named in zip(filled, self.named, strict=True)]),
            "Filled": float(np.mean(list(map(len, filled)))),
            "Invented": Score.ratio(invented & self.nobody, self.nobody),
            **self.keyword_scores(list(map(likely_labels, labellings))),
        }

    def keyword_scores(self, words):
        right = [len(said & named) for said, named in zip(words, self.named, strict=True)]
        return {"Keywords": float(np.mean(right)), "Their precision": Score.ratio(right, list(map(len, words)))}


@cache
def coco(part):
    return Coco(dict(list(grouped(f"coco/captions-{part}.csv", "image", "caption").items())[: size(None, 12)]))


def likely_labels(labelling):
    return {one["label"] for listed in labelling["fields"].values() for one in listed if one["probability"] >= 0.5}


def sidecar_words(labelling):
    return {label for _, label in keywords(labelling)}


@cache
def subjects(part):
    """Rows, and their vectors. The `part` is "first" for the half that settings were chosen on, "second" or "all"."""
    rows = _half(rows_of("subjects/names.csv"), part)[: size(None, 4)]
    return rows, vectors_of(data("subjects/photos") / row["image"] for row in rows)


def rare_scores(label, part):
    """`label` gives the labellings of some vectors. A label of two words is accepted by its last, and exact by both."""
    rows, vectors = subjects(part)
    accepted, exact = [], []
    for row, result in zip(rows, label(vectors), strict=True):
        best = result["tuples"][0]["labels"]
        said = [best[name].split() for name in ("actor", "locative") if best[name]]
        accepted.append(any(words[-1] in row["accepted"].split() for words in said))
        exact.append(any(set(words) <= set(row["name"].lower().split()) for words in said))
    return {"Rare": Score.ratio(accepted), "Exact": Score.ratio(exact)}


@cache
def places(part):
    """Paths by class, and their vectors end to end."""
    classes = {
        kind: [data("places/photos") / name for name in _half(names, part)[: size(None, 1)]]
        for kind, names in grouped("places/labels.csv", "label", "image").items()
    }
    return classes, vectors_of(path for paths in classes.values() for path in paths)


def place_scores(label, part):
    classes, vectors = places(part)
    fitting = [{word.replace("_", " ") for word in _FITTING[kind].split()} for kind in classes for _ in classes[kind]]
    written = list(map(sidecar_words, label(vectors)))
    return {
        "Any keyword": Score.ratio(list(map(bool, written))),
        "One that fits": Score.ratio([bool(said & fit) for said, fit in zip(written, fitting, strict=True)]),
    }


def _half(items, part):
    return {"all": items, "first": items[: len(items) // 2], "second": items[len(items) // 2 :]}[part]


def shown(scores):
    return {name: score.cell if isinstance(score, Score) else round(score, 2) for name, score in scores.items()}
