"""Flickr8k as vectors, tuples and gold, and the scores of photo systems on it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress

import numpy as np

from benchmarks.common import Score, data, read, size
from tuplet import TupleExtractor
from tuplet.encoders.pretrained import Pretrained
from tuplet.evaluation.scores import photo_scores
from tuplet.evaluation.tuples import triples
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.fields import FIELDS
from tuplet.photos.training.afresh import train_model
from tuplet.photos.training.caption_files import read_captions
from tuplet.photos.training.label_vectors import LabelVectors, parse_kinds
from tuplet.photos.training.vocabulary import Choices, Vocabulary, build_vocabulary

CHAIN_ORDER = [2, 0, 1]  # of FIELDS: locative, predicate, actor


@cache
def encoder():
    return PhotoEncoder(Pretrained.find(DEFAULT_ENCODER))


@cache
def captions():
    """Each training photo's five."""
    found = defaultdict(list)
    for image, text in read_captions(data("flickr8k/captions-train.csv")):
        found[image].append(text)
    return dict(list(found.items())[: size(6000, 60)])


@cache
def extracted(extractor=None):
    """By photo, a list of tuples for each caption."""
    tuples = iter((extractor or TupleExtractor()).predict([text for texts in captions().values() for text in texts]))
    return {image: [next(tuples) for _ in texts] for image, texts in captions().items()}


def gold_captions(part):
    return read(f"flickr8k/tuples-{part}.jsonl")[: size(None, 75)]


@cache
def gold():
    """Each photo's tuples, those that settings may be chosen on first, and which photos are the untouched ones."""
    found = defaultdict(list)
    for row in gold_captions("train") + gold_captions("test"):
        found[row["image"]] += row["tuples"]
    return dict(found), np.isin(list(found), [row["image"] for row in gold_captions("test")])


@cache
def gold_triples():
    return [triples(tuples) for tuples in gold()[0].values()]


@cache
def _siglip():
    with np.load(data("flickr8k/siglip2-base-patch16-224.npz")) as file:
        vectors = file["vectors"].astype(np.float32)
        return dict(zip(file["names"], vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def siglip(names):
    return np.array([_siglip()[name] for name in names])


@dataclass
class Training:
    """The first photos, with what every system learns from."""

    names: list[str]
    vocabulary: Vocabulary

    @classmethod
    def of(cls, photos=None, each=5, extractor=None, drop=None, max_labels=400):
        """The first `photos`, with the first `each` of their captions."""
        by_photo = dict(list(extracted(extractor).items())[:photos])
        tuples = [list(chain.from_iterable(by_caption[:each])) for by_caption in by_photo.values()]
        vocabulary = build_vocabulary(tuples, Choices(max_labels=size(max_labels, 12), drop=drop or {}))
        names = list(compress(by_photo, vocabulary.examples))
        vocabulary.examples = list(filter(None, vocabulary.examples))
        return cls(names, vocabulary)

    @property
    def source(self):
        return LabelVectors(self.vocabulary, encoder(), None)

    @property
    def named(self):
        """The tuples for a system that has no label for an empty field."""
        return [[tuple(label or None for label in t) for t in example] for example in self.vocabulary.examples]

    def weights(self, name):
        """(photos, labels): how much of each photo's tuples has each label of a field."""
        columns = {label: column for column, label in enumerate(self.vocabulary.labels[name])}
        found = np.zeros((len(self.names), len(columns)), np.float32)
        for row, example in enumerate(self.vocabulary.examples):
            for labels, weight in example.items():
                if label := labels[FIELDS.index(name)]:
                    found[row, columns[label]] += weight
        return found

    def tuplet(self, label_vectors=None, **settings):
        """The model that `tuplet train` gives."""
        source, kinds = self.source, parse_kinds(label_vectors, FIELDS, False)
        source.check(kinds)
        examples = self.vocabulary.examples
        return train_model(siglip(self.names), examples, range(len(examples)), source, kinds, **settings).model


def answers(model, vectors=None):
    """A Tuplet model's top five for each gold photo."""
    labellings = model.label(siglip(gold()[0]) if vectors is None else vectors, 5, complete=True)
    return [[tuple(scored["labels"].values()) for scored in result["tuples"]] for result in labellings]


class Scores:
    """Of a system's top five for each gold photo, each a (predicate, actor, locative)."""

    def __init__(self, top_five):
        self.answers = [[dict(zip(FIELDS, labels, strict=True)) for labels in five if any(labels)] for five in top_five]
        each = [photo_scores(*pair) for pair in zip(self.answers, gold()[0].values(), strict=True)]
        self._each = {name: np.array([one[name] for one in each], float) for name in ("precision", "recall", "hit")}

    def on(self, part):
        """On "all" photos, the "test" ones, or those for "choosing"."""
        rows = {"all": slice(None), "test": gold()[1], "choosing": ~gold()[1]}[part]
        precision, recall, hits = (values[rows] for values in self._each.values())
        by_field = {name.title(): Score.ratio(precision[:, place]) for place, name in enumerate(FIELDS)}
        return by_field | {
            "Precision": Score.ratio(precision),
            "Recall": Score.ratio(recall),
            "hit@5": Score.ratio(hits),
        }


def tuned(system, grid):
    """The scores of the setting with the best precision plus hit@5 on the photos for choosing, and that setting."""

    def merit(trial):
        choosing = trial[0].on("choosing")
        return choosing["Precision"].value + choosing["hit@5"].value

    return max(((Scores(system(**setting)), setting) for setting in grid), key=merit)


def spelt_out(setting):
    return ", ".join(f"{name} {value}" for name, value in setting.items())
