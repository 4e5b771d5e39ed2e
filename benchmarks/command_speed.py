"""Whole commands and API calls beside what a user would otherwise run."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import common, flickr
from benchmarks.common import best_time, data, python, race, size, tuplet, write_lines
from benchmarks.scratch import scratch
from benchmarks.text_peers import vectorizer
from benchmarks.texts import part, sample
from tuplet import Aligner, Annotator, Progress, TupleExtractor


def extracting():
    captions = list(dict.fromkeys(text for texts in flickr.captions().values() for text in texts))
    captions = captions[: size(12_000, 50)]
    extractor = TupleExtractor()
    extractor.predict(captions[:50])  # loads the network
    ours = best_time(lambda: extractor.predict(captions), 2)[0]
    if common.SLICE and not find_spec("en_core_web_sm"):
        return {"speed": []}
    import spacy

    parser = spacy.load("en_core_web_sm", enable=["tok2vec", "parser"])

    def parse_all(processes):
        return sum(1 for _ in parser.pipe(captions, batch_size=256, n_process=processes))

    seconds = {processes: best_time(partial(parse_all, processes), 1)[0] for processes in size((1, 2), (1,))}
    best = min(seconds, key=seconds.get)
    peer = f"spaCy's small parser alone, with n_process={best}"
    return {"speed": [race(f"Extraction of {len(captions):,} captions", peer, ours, seconds[best])]}


class Stopwatch(Progress):
    """Seconds by stage. The time before a report goes to the stage that makes it."""

    def __init__(self):
        self.seconds = Counter()
        self._last = time.perf_counter()

    def update(self, stage, done, total=None):
        now = time.perf_counter()
        self.seconds[stage] += now - self._last
        self._last = now


def training():
    captions = dict(list(flickr.captions().items())[: size(1500, 12)])
    with scratch():
        watch = Stopwatch()
        annotator = Annotator(device="cpu", progress=watch)
        fit = partial(annotator.fit, data("flickr8k/photos"), captions, start="none", max_labels=size(400, 5))
        total = best_time(fit, 1)[0]
    encoding = watch.seconds.pop("Encoding photos")
    stages = ", ".join(f"{stage.lower()} {seconds:.0f} s" for stage, seconds in watch.seconds.items() if seconds > 0.5)
    work = f"`train` on {len(captions):,} photos, all but encoding them"
    return {"speed": [race(work, "encoding them", total - encoding, encoding, stages)]}


def aligning():
    """Both are whole processes that load a fitted model, read the scenarios, and write the same format the same way."""
    train = sample(part("weather", "train"), 3000)
    inputs = [(part("weather", "test"), size(3, 1)), (part("weather", "train"), 1)]  # with how often each is timed
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model, words = Path(folder, "model"), Path(folder, "words")
        our_output, their_output = Path(folder, "ours.jsonl"), Path(folder, "theirs.jsonl")
        Aligner().fit(train).save(model)
        words.write_bytes(pickle.dumps(vectorizer(train, "word")))
        for scenarios, repeats in inputs[: size(None, 1)]:
            path = write_lines(Path(folder, "scenarios.jsonl"), scenarios)
            ours = min(tuplet("align", path, "-m", model, "-o", our_output)[0] for _ in range(repeats))
            theirs = min(python("-m", "benchmarks.tf_idf_align", words, path, their_output)[0] for _ in range(repeats))
            assert _outline(our_output) == _outline(their_output)
            work = f"`align -m`, {len(scenarios):,} Weather scenarios"
            rows.append(race(work, "TF-IDF matching with scikit-learn", ours, theirs, "same lines and format"))
    return {"speed": rows}


def _outline(path):
    """The keys and the number of candidates of a file's first result, and how many results follow."""
    with path.open(encoding="utf-8") as file:
        first = json.loads(next(file))
        return list(first), len(first["candidates"]), sum(1 for _ in file)


def start_up():
    def seconds(*arguments):
        return best_time(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 15)[0]

    ours, theirs = seconds("-m", "tuplet", "--help"), seconds("-c", "import numpy")
    return {"speed": [race("`tuplet --help`", '`python -c "import numpy"`', ours, theirs)]}
