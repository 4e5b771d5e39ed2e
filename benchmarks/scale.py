"""Time and peak memory at 1× and 10×. Each run is its own process, on synthetic data."""

import json
import os
import random
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import flickr
from benchmarks.common import best_time, python, race, size, tuplet, write_lines
from benchmarks.scratch import scratch
from tuplet import Annotator
from tuplet.encoders.store import VectorStore
from tuplet.parallel.maps import batched
from tuplet.photos.encoder import PhotoEncoder

_FIT = """
import json, sys, time, numpy as np
from tuplet import ChainCRF
X, Y = np.load(sys.argv[1] + "/X.npy", mmap_mode="r"), np.load(sys.argv[1] + "/Y.npy")
began = time.perf_counter()
crf = ChainCRF().fit(X[1000:], Y[1000:])
seconds, right = time.perf_counter() - began, (crf.predict(X[:1000]) == Y[:1000]).mean()
json.dump([seconds, crf.solver_, right], open(sys.argv[1] + "/fit.json", "w"))
"""


def row(work, runs, note=""):
    """From two sizes' (seconds, GB)."""
    (small, (seconds, peak)), (large, (more_seconds, higher)) = runs.items()
    sizes = {"Work": work, "Sizes": f"{small:,} → {large:,}"}
    return sizes | {"1×, s": seconds, "10×, s": more_seconds, "1×, GB": peak, "10×, GB": higher, "Note": note}


def fit(rows, labels, width=None):
    """Features that say something of three labels each. Labels follow a power law, and neighbours go together."""
    random, width = np.random.default_rng(0), width or size(768, 16)
    shares = 1 / (np.arange(labels) + 50)
    Y = random.choice(labels, (rows + 1000, 3), p=shares / shares.sum())
    Y[:, 1] = np.where(random.random(len(Y)) < 0.5, Y[:, 0], Y[:, 1])
    Y[1000 : 1000 + labels] = np.arange(labels)[:, None]
    centres = random.normal(0, 0.25, (3, labels, width)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        X = np.lib.format.open_memmap(Path(folder, "X.npy"), "w+", np.float32, (len(Y), width))
        for start in range(0, len(Y), 20_000):
            signal = centres[[0, 1, 2], Y[start : start + 20_000]].sum(axis=1)
            X[start : start + 20_000] = signal + random.standard_normal(signal.shape, np.float32)
        X.flush()
        np.save(Path(folder, "Y.npy"), Y)
        _, peak = python("-c", _FIT, folder)
        seconds, solver, right = json.loads(Path(folder, "fit.json").read_bytes())
    return (seconds, peak), f"{solver}, {right:.0%} of new rows' labels right"


def fits(work, runs):
    return {
        "scale": [row(work, {n: cost for n, (cost, _) in runs.items()}, "; ".join(note for _, note in runs.values()))]
    }


def more_rows():
    runs = {rows: fit(rows, size(150, 5), size(128, 16)) for rows in size((3000, 30_000), (100, 1000))}
    return fits("`ChainCRF().fit`, 128 features, 3 × 150 labels", runs)


def many_rows():
    runs = {rows: fit(rows, size(400, 5)) for rows in size((100_000, 1_000_000), (100, 1000))}
    return fits("`ChainCRF().fit`, mapped rows, 3 × 400 labels", runs)


def many_labels():
    runs = {labels: fit(size(50_000, 300), labels) for labels in size((500, 5000), (3, 30))}
    return fits("`ChainCRF().fit`, labels a field, 50,000 rows", runs)


def log_lines(count, candidates):
    """Each line describes one of its candidates, by its amount and in words that only hint at its codes."""
    chooser = random.Random(0)
    for _ in range(count):
        picks = [(chooser.randrange(20), chooser.randrange(300), chooser.randrange(500)) for _ in range(candidates)]
        kind, who, amount = chooser.choice(picks)
        records = [{"type": f"t{kind}", "who": f"p{who}", "amount": amount} for kind, who, amount in picks]
        yield {"text": f"then name{who} verb{kind} about {amount} of them", "records": records}


def many_lines():
    with tempfile.TemporaryDirectory() as name:

        def align(count, candidates):
            path = write_lines(Path(name, "in.jsonl"), log_lines(count, candidates))
            return tuplet("align", path, "-o", Path(name, "out.csv"))

        lines = {count: align(count, 5) for count in size((10_000, 100_000), (20, 200))}
        wide = {candidates: align(size(1000, 20), candidates) for candidates in size((20, 200), (2, 20))}
    return {
        "scale": [
            row("`align`, learning too: lines of 5 candidates", lines),
            row("`align`, learning too: candidates for each of 1,000 lines", wide),
        ]
    }


def cached_archive(folder, count):
    """Tiny files, whose vectors are in the cache already: those of Flickr8k, with noise. Returns a caption for each."""
    names, store, random, rows = list(flickr.captions()), VectorStore(), np.random.default_rng(0), []
    for part, numbers in enumerate(batched(range(count), count // 10)):
        (inner := folder / str(part)).mkdir(parents=True)
        paths = [inner / f"{number}.jpg" for number in numbers]
        for number, path in zip(numbers, paths, strict=True):
            path.write_bytes(b"%d" % number)
            caption = flickr.captions()[names[number % len(names)]][number // len(names) % 5]
            rows.append({"image": path.name, "caption": f"{caption} (frame {number})"})
        vectors = flickr.siglip(names[number % len(names)] for number in numbers)
        vectors += random.normal(0, 0.005, vectors.shape)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        store.put(flickr.encoder()._key("photo"), map(store.digest, paths), vectors)
    return rows


def many_photos():
    count = size(200_000, 50)
    with scratch() as folder:
        rows, trains = cached_archive(folder / "photos", count), {}
        for photos, n in ((folder / "photos/0", count // 10), (folder / "photos", count)):
            options = "--captions", write_lines(folder / "captions.jsonl", rows[:n]), "--max-labels", size(400, 3)
            trains[n] = tuplet("train", photos, *options, "--from", "none", "-o", folder / "model")
    return {"scale": [row("`train`, captioned photos whose vectors are cached", trains)]}


def cached_photos():
    count, model = size(100_000, 50), Annotator().model
    with scratch() as folder:
        cached_archive(every := folder / "photos", count)
        sizes, out = {count // 10: every / "0", count: every}, folder / "out.jsonl"
        annotates = {n: tuplet("annotate", photos, "-o", out) for n, photos in sizes.items()}

        def search(photos, *query):
            return min(tuplet("search", photos, *query, "-o", out) for _ in range(size(3, 1)))

        searches = {n: search(photos, "--actor", "dog", "--locative", "beach") for n, photos in sizes.items()}
        seldom = search(every, "--actor", "horse", "--predicate", "swim", "--locative", "kitchen")[0]
        paths = [str(path) for path in every.rglob("*.jpg")]
        vectors = np.array([photo.vector for photo in PhotoEncoder(model.encoder).encode(paths)])

        def at_least():
            for path in paths:
                os.stat(path)  # noqa: PTH116
            for start in range(0, len(vectors), 2048):
                model.distributions(vectors[start : start + 2048].astype(np.float32)).marginals()

        floor = best_time(at_least)[0]
        in_python = best_time(lambda: Annotator().search(every, actor="dog", locative="beach"))[0]
    peer = "`stat` of each file, and the marginals of vectors in memory"
    return {
        "scale": [row("`annotate`, cached photos", annotates), row("`search`, cached photos", searches)],
        "speed": [
            race(f"`search`, {count:,} cached photos", peer, searches[count][0], floor),
            race("The same, for what none shows", "the same", seldom, floor),
            race("`Annotator().search`, as the first", "the same", in_python, floor),
        ],
    }
