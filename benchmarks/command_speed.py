"""Whole commands and API calls beside what a user would otherwise run."""

import json
import pickle
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks import common, flickr
from benchmarks.common import best_time, cells, data, python, race, size, tuplet, write_lines
from benchmarks.everyday_scores import coco
from benchmarks.flickr import Scores, answers, encoder, gold
from benchmarks.text_peers import vectorizer
from benchmarks.texts import part, sample
from tuplet import Aligner, Annotator, TupleExtractor
from tuplet.encoders.cache import cache_folder
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.files import decoding as decoder
from tuplet.progress import Progress


@contextmanager
def scratch():
    """A folder, which is also Tuplet's cache for the while. It has the converted networks, and no vector."""
    (networks := cache_folder() / "networks").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name, mock.patch.dict("os.environ", TUPLET_CACHE=name):
        Path(name, "networks").symlink_to(networks)
        yield Path(name)


def vectors_of(paths, exact=False):
    photos = PhotoEncoder(encoder().model, exact=exact).encode(paths)
    return np.array([photo.vector for photo in photos], dtype=np.float32)


def write_photos(folder, count, enlarged):
    """The full-size photos, perhaps enlarged and given grain, each with a tail of random bytes that makes it new."""
    folder.mkdir()
    contents = []
    for original in sorted(data("flickr8k/fullsize").iterdir())[:count]:
        if enlarged:
            photo = np.asarray(Image.open(original).resize(enlarged, Image.Resampling.BICUBIC))
            grain = np.random.default_rng(0).integers(-6, 7, (*photo.shape[:2], 1), dtype=np.int16)
            Image.fromarray((photo + grain).clip(0, 255).astype(np.uint8)).save(
                original := folder / "0000.jpg", quality=92
            )
        contents.append(original.read_bytes())
    paths = [folder / f"{number:04}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(contents[number % len(contents)] + secrets.token_bytes(16))
    return paths


def approximations():
    """What int8, bfloat16, and decoding a large JPEG at 1/8 scale cost the built-in model."""
    model, names, test = Annotator().model, list(gold()[0])[: size(None, 4)], coco("test")
    float32, paths = flickr.siglip(gold()[0]), [data(f"flickr8k/photos/{name}") for name in names]

    def row(title, quick, slow):
        padded = (np.vstack([some, float32[len(some) :]]) for some in (quick, slow))
        ours, theirs = (Scores(answers(model, vectors)).on("all") for vectors in padded)
        changes = {f"Change in {key}": ours[key] - theirs[key] for key in ("Precision", "hit@5")}
        return {"Approximation": title, "Lowest cosine": f"{(quick * slow).sum(axis=1).min():.4f}"} | cells(changes)

    fast, exact = (test.scores(model.label(vectors_of(test.paths, exact), 1))["True"] for exact in (False, True))
    rows = [
        row("The fast path, against the exact one", vectors_of(paths), vectors_of(paths, exact=True))
        | cells({"Change in COCO's True": fast - exact}),
        row("The exact path, against transformers' float32", vectors_of(paths, exact=True), float32[: len(names)]),
    ]
    with tempfile.TemporaryDirectory() as name:
        side = size(8 * int(224 * decoder.OVERSAMPLING), 700)  # the smallest that is decoded at 1/8
        for path in paths:
            Image.open(path).resize((side, side), Image.Resampling.BICUBIC).save(Path(name, path.name), quality=92)
        decodes = []
        for oversampling in (decoder.OVERSAMPLING, 100):
            with scratch(), mock.patch.object(decoder, "OVERSAMPLING", oversampling):
                decodes.append(vectors_of([Path(name, path.name) for path in paths]))
    rows.append(row("JPEGs decoded at 1/8 scale, against whole", *decodes))
    return {"approximations": [one | {"Change in COCO's True": one.get("Change in COCO's True", "")} for one in rows]}


def extracting():
    texts = list(dict.fromkeys(text for found in flickr.captions().values() for text in found))[: size(12_000, 50)]
    (extractor := TupleExtractor()).predict(texts[:50])
    ours = best_time(lambda: extractor.predict(texts), 2)[0]
    if common.SLICE and not find_spec("en_core_web_sm"):
        return {"speed": []}
    import spacy

    nlp = spacy.load("en_core_web_sm", enable=["tok2vec", "parser"])
    times = {
        n: best_time(lambda n=n: sum(1 for _ in nlp.pipe(texts, batch_size=256, n_process=n)), 1)[0]
        for n in size((1, 2), (1,))
    }
    best = min(times, key=times.get)
    return {
        "speed": [
            race(
                f"Extraction of {len(texts):,} captions",
                f"spaCy's small parser alone, with n_process={best}",
                ours,
                times[best],
                "",
            )
        ]
    }


class Stopwatch(Progress):
    """Seconds by stage. The time before a report goes to the stage that makes it."""

    def __init__(self):
        self.seconds, self._last = Counter(), time.perf_counter()

    def update(self, stage, done, total=None):
        self.seconds[stage] += (now := time.perf_counter()) - self._last
        self._last = now


def training():
    with scratch():
        captions, watch = dict(list(flickr.captions().items())[: size(1500, 12)]), Stopwatch()
        annotator = Annotator(device="cpu", progress=watch)
        total = best_time(
            lambda: annotator.fit(data("flickr8k/photos"), captions, start="none", max_labels=size(400, 5)), 1
        )[0]
        rest = total - (encoding := watch.seconds.pop("Encoding photos"))
        stages = ", ".join(f"{stage.lower()} {seconds:.0f} s" for stage, seconds in watch.seconds.items())
    work = f"`train` on {len(captions):,} photos, all but encoding them"
    return {"speed": [race(work, "encoding them", rest, encoding, stages)]}


def aligning():
    """Both are whole processes that load a fitted model, read the scenarios, and write the same format the same way."""
    train, test = sample(part("weather", "train"), 3000), part("weather", "test")
    with tempfile.TemporaryDirectory() as name:
        model, words, ours, theirs = (Path(name, file) for file in ("model", "words", "ours.jsonl", "theirs.jsonl"))
        Aligner().fit(train).save(model)
        words.write_bytes(pickle.dumps(vectorizer(train, "word")))
        rows = []
        for scenarios in size([test, part("weather", "train")], [test]):
            path = write_lines(Path(name, "scenarios.jsonl"), scenarios)
            repeats = range(size(3, 1) if scenarios is test else 1)
            mine = min(tuplet("align", path, "-m", model, "-o", ours)[0] for _ in repeats)
            other = min(python("-m", "benchmarks.tf_idf_align", words, path, theirs)[0] for _ in repeats)
            with ours.open(encoding="utf-8") as first, theirs.open(encoding="utf-8") as second:
                a, b = (json.loads(next(file)) for file in (first, second))
                assert (list(a), len(a["candidates"]), sum(1 for _ in first)) == (
                    list(b),
                    len(b["candidates"]),
                    sum(1 for _ in second),
                )
            rows.append(
                race(
                    f"`align -m`, {len(scenarios):,} Weather scenarios",
                    "TF-IDF matching with scikit-learn",
                    mine,
                    other,
                    "same lines and format",
                )
            )
    return {"speed": rows}


def start_up():
    def seconds(*arguments):
        return best_time(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 15)[0]

    return {
        "speed": [
            race(
                "`tuplet --help`",
                '`python -c "import numpy"`',
                seconds("-m", "tuplet", "--help"),
                seconds("-c", "import numpy"),
                "",
            )
        ]
    }
