"""What training adds to a model that it continues from: a few corrections, and small archives."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.common import Score, best_time, cells, python, size
from benchmarks.everyday_scores import coco, lemmas, likely_labels, places, shown, vectors_of
from tuplet import Annotator

NEW_WORD = "zorblat"  # which means nothing to the encoder
LESSONS = {"actor": ["giraffe", "pizza", "train", "cat"], "predicate": ["surf", "skateboard"]}
PLACES = ["library", "garden", "tennis court"]


def names(word, named):
    """Whether these lemmas have the word, or one who does it: a surfer surfs."""
    return bool({word, f"{word}er", f"{word}board", f"{word}ing"} & named)


def is_about(word, captions):
    return np.mean([names(word, lemmas([caption])) for caption in captions]) >= 0.8


def lessons(part):
    """For each thing to teach: its field, ten photos of it, other photos of it, and unrelated ones."""
    train, test = coco("train"), coco(part)
    for name, words in LESSONS.items():
        for word in words[: size(None, 1)]:
            taught = [path for path in train.paths if is_about(word, train.captions[path.name])]
            others = [is_about(word, captions) for captions in test.captions.values()]
            unrelated = [not names(word, named) for named in test.named]
            if common.SLICE:
                taught, others = train.paths, unrelated
            yield word, name, taught[:10], test.vectors[others], test.vectors[unrelated]
    first, second = places("first")[0], places("second")[0]
    for kind in PLACES[: size(None, 1)]:
        others = first[kind][10:] if part == "dev" else second[kind]
        unrelated = [kind.split()[0] not in named for named in test.named]
        yield kind, "locative", first[kind][:10], vectors_of(others), test.vectors[unrelated]


def best_labels(labellings, name):
    return np.array([result["tuples"][0]["labels"][name] for result in labellings])


def corrections(part="test"):
    before, rows = Annotator().model, []
    for word, name, taught, others, unrelated in lessons(part):
        model = Annotator().fit(taught, tuples=[{"image": path.name, name: NEW_WORD} for path in taught]).model
        after = model.label(unrelated, 1)
        kept = best_labels(after, "actor") == best_labels(before.label(unrelated, 1), "actor")
        spared = np.array([NEW_WORD not in likely_labels(result) for result in after])
        learnt = best_labels(model.label(others, 1), name) == NEW_WORD
        scores = {
            "Others of it that get the word": Score.ratio(learnt),
            "Unrelated ones unchanged": Score.ratio(kept & spared),
        }
        rows.append({"Ten photos of": f"{word}, as the {name}", "Others": len(others)} | cells(scores))

    train = coco("train")
    paths, words = train.paths[: size(100, 4)], [word for some in LESSONS.values() for word in some]
    answers = [{"image": path.name, "actor": words[n % len(words)]} for n, path in enumerate(paths)]
    vectors_of(paths)
    seconds = best_time(lambda: Annotator().fit(paths, tuples=answers))[0]
    return {"corrections": rows, "correction time": [{"Corrections": len(paths), "Fit, s": seconds}]}


def flickr_only(folder):
    """A model that has seen no COCO photo. $TUPLET_FLICKR_MODEL may name one that the recipe has already made."""
    if common.SLICE:
        return Annotator()
    path = os.environ.get("TUPLET_FLICKR_MODEL")
    if path is None:
        path = Path(folder, "model")
        python("recipes/annotator.py", "--without-coco-photos", "-o", path)
    return Annotator(path)


def more_data(part="test"):
    """Each training photo has one caption."""
    train, test = coco("train"), coco(part)
    order = np.random.default_rng(0).permutation(len(train.paths))
    with tempfile.TemporaryDirectory() as folder:
        start = flickr_only(folder)

    def row(title, annotator):
        scores = test.scores(annotator.model.label(test.vectors, 1))
        return {"Model": title} | shown({name: score for name, score in scores.items() if name != "Invented"})

    rows = [row("The starting model", start)]
    for count in size([10, 30, 100, 300], [6]):
        paths = [train.paths[at] for at in order[:count]]
        captions = {path.name: train.captions[path.name][0] for path in paths}
        rows.append(row(f"{count} photos, continued", Annotator().fit(paths, captions, start=start)))
        rows.append(row(f"{count} photos, `--from none`", Annotator().fit(paths, captions, start="none")))
    return {"more data": rows}
