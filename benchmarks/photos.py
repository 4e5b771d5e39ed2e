"""Tuplet beside today's alternatives on Flickr8k: captions' tuples, photos' tuples, and `uncertain`."""

import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks import common, flickr
from benchmarks.common import Score, cells, data, size
from benchmarks.everyday_scores import vectors_of
from benchmarks.flickr import Scores, Training, answers, gold, tuned
from benchmarks.non_photos import write_non_photos
from benchmarks.photo_peers import PEERS
from tuplet import Annotator, TupleExtractor
from tuplet.baselines import DependencyExtractor
from tuplet.evaluation.tuples import triples

HEADLINE = ("Precision", "Recall", "hit@5")


@cache
def default():
    """All the training photos, and the new model that they give."""
    training = Training.of()
    return training, training.tuplet()


def gold_paths():
    return [data("flickr8k/photos") / name for name in gold()[0]]


def gold_vectors():
    """As a user's photos would be encoded."""
    return vectors_of(gold_paths())


def headline_row(name, scores):
    shown = {key: scores.on("all")[key] for key in HEADLINE}
    shown |= {f"{key}, test": scores.on("test")[key] for key in ("Precision", "hit@5")}
    return {"System": name} | cells(shown)


def complete_tuples():
    scores = Scores(answers(Annotator().model, gold_vectors()))
    return {"complete tuples": [headline_row("The built-in model", scores)]}


def extraction():
    """F1 on the test captions, and what each extractor's tuples teach a photo model."""
    test = flickr.gold_captions("test")
    ours = _extraction_f1(TupleExtractor(), test)
    systems = {"Tuplet": (ours, default()[1])}
    if find_spec("en_core_web_sm") or not common.SLICE:
        svm = _tuned_dependency_extractor()
        systems[f"Dependency-path SVM, C {svm.C}"] = _extraction_f1(svm, test), Training.of(extractor=svm).tuplet()
    rows = []
    for name, (f1, photo_model) in systems.items():
        taught = Scores(answers(photo_model)).on("all")
        measured = {"F1": f1, "F1, less Tuplet's": f1 - ours}
        measured |= {f"Photos' {key}": taught[key] for key in ("Precision", "hit@5")}
        rows.append({"Extractor": name} | cells(measured))
    return {"extraction": rows}


def _extraction_f1(extractor, rows):
    predictions = extractor.predict([row["caption"] for row in rows])
    shared, totals = [], []
    for prediction, row in zip(predictions, rows, strict=True):
        predicted, truth = triples(prediction), triples(row["tuples"])
        shared.append(2 * len(predicted & truth))
        totals.append(len(predicted) + len(truth))
    return Score.ratio(shared, totals)


def _tuned_dependency_extractor():
    """With the C that does best on the last fifth of the training captions."""
    train = flickr.gold_captions("train")
    cut = 4 * len(train) // 5

    def fitted(rows, C):
        return DependencyExtractor(C=C).fit([row["caption"] for row in rows], [row["tuples"] for row in rows])

    best = max((0.03, 0.1, 0.3), key=lambda C: _extraction_f1(fitted(train[:cut], C), train[cut:]).value)
    return fitted(train, best)


class Comparison:
    """A new model and every peer, each of which learnt from the same photos."""

    def __init__(self, training, model):
        self.scores = {"Tuplet": Scores(answers(model))}
        self.settings = {}
        for name, peer in PEERS.items():
            system, grid = peer(training)
            self.scores[name], self.settings[name] = tuned(system, list(grid)[: size(None, 2)])

    def curve_rows(self, photos):
        rows = []
        for name, scores in self.scores.items():
            rows.append({"Photos": photos, "System": name} | cells({key: scores.on("all")[key] for key in HEADLINE}))
        return rows

    def headline_rows(self, suffix=""):
        return [headline_row(name + suffix, scores) for name, scores in self.scores.items()]

    def margin_rows(self, suffix):
        ours, rows = self.scores["Tuplet"].on("all"), []
        for name, setting in self.settings.items():
            theirs = self.scores[name].on("all")
            margins = {key: ours[key] - theirs[key] for key in HEADLINE}
            rows.append({"Over": name + suffix, "Its setting": flickr.spelt_out(setting)} | cells(margins))
        return rows


def photo_alternatives():
    curve, headlines, margins = [], [], []
    for photos in size([30, 100, 300, 1000, 3000, 6000], [30, 60]):
        is_whole = photos == len(flickr.captions())
        if is_whole:
            comparison = Comparison(*default())
        else:
            training = Training.of(photos)
            comparison = Comparison(training, training.tuplet())
        curve += comparison.curve_rows(photos)
        if is_whole or photos == 300:
            headlines += comparison.headline_rows(f", {photos:,} photos")
            margins += comparison.margin_rows(f", {photos:,} photos")
    one_caption = Training.of(300, each=1)
    return {
        "one caption": Comparison(one_caption, one_caption.tuplet()).headline_rows(),
        "photo alternatives": headlines,
        "photo margins": margins,
        "photo curve": curve,
        "photo variants": _variant_rows(),
    }


def _variant_rows():
    few, every = Training.of(300), default()[0]
    models = {
        "6,000 photos, `--label-vectors ind`": every.tuplet("ind"),
        "6,000 photos, `--no-prior`": every.tuplet(prior=False),
        "300 photos, `--label-vectors ind`": few.tuplet("ind"),
        "300 photos, `--no-prior`": few.tuplet(prior=False),
        "300 photos, `--penalty nuclear`": few.tuplet(penalty="nuclear"),
    }
    return [headline_row(name, Scores(answers(model))) for name, model in models.items()]


def uncertain():
    """The prompts were chosen on the pictures of seed 1."""
    annotator, rows = Annotator(), []
    with tempfile.TemporaryDirectory() as folder:
        generated = write_non_photos(Path(folder), each=size(50, 2), seed=0)
        pictures = {f"Generated: {kind}": paths for kind, paths in generated.items()}
        pictures["Gold photos"] = gold_paths()
        for kind, paths in pictures.items():
            flags = [result["uncertain"] for result in annotator.stream(paths)]
            rows.append({"Pictures": kind, "Count": len(flags), "Uncertain": Score.ratio(flags).cell})
    return {"uncertain": rows}
