"""`annotate` on new photos, beside two other ways to encode them, and what its shortcuts cost in accuracy."""

import json
import os
import subprocess
import sys
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks import common, flickr
from benchmarks.common import ROOT, cells, python, race, size, tuplet
from benchmarks.everyday_scores import coco
from benchmarks.flickr import Scores, answers, gold
from benchmarks.photos import gold_paths
from benchmarks.scratch import scratch, write_photos
from tuplet import Annotator
from tuplet.encoders.pretrained import SIGLIP
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.files import decoding

# PyTorch's own kernels and its BLAS are capped apart from oneDNN.
_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
_TRANSFORMERS = """
import json, sys, time
from pathlib import Path
import numpy as np, torch
from PIL import Image
from transformers import AutoModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor

source, folder, count, output = sys.argv[1:]
model, processor = AutoModel.from_pretrained(source).eval(), AutoImageProcessor.from_pretrained(source)
paths = sorted(Path(folder).iterdir())[: int(count)]
timings = []
with torch.inference_mode():
    for batch in (4, 16):
        began, vectors = time.perf_counter(), []
        for start in range(0, len(paths), batch):
            photos = [Image.open(path).convert("RGB") for path in paths[start : start + batch]]
            vectors.append(model.get_image_features(**processor(photos, return_tensors="pt")).pooler_output)
        timings.append((time.perf_counter() - began) / len(paths))
np.save(output, torch.nn.functional.normalize(torch.cat(vectors)).numpy())
print(json.dumps(min(timings)))
"""


def printed(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, cwd=ROOT, check=True).stdout)


def vectors_of(paths, exact=False):
    photos = PhotoEncoder(SIGLIP, "cpu", exact=exact).encode(paths)
    return np.array([photo.vector for photo in photos], dtype=np.float32)


def races(folder, title, count, enlarged=None, exact=False):
    """The peers take as long for each photo, so they are timed on some, and scaled."""
    source, photos, sample = SIGLIP.folder(), folder / title, folder / f"some {title}"
    paths = write_photos(photos, count + 1, enlarged)
    sample.mkdir()
    for path in paths[: 1 + count // 4]:
        os.link(path, sample / path.name)
    options = ["--device", "cpu", "-o", folder / "out.jsonl"]
    if exact:
        options.append("--exact")
    tuplet("annotate", paths[0], *options)
    ours = tuplet("annotate", photos, *options)[0]
    plain = printed(
        "-m", "benchmarks.plain_openvino", "run", source, folder / "plain.xml", sample, folder / "plain.npy"
    )
    loop = printed("-c", _TRANSFORMERS, source, photos, min(count, 16), folder / "loop.npy")

    expected = np.load(folder / "loop.npy")
    vectors = vectors_of(paths[: len(expected)], exact)
    work = f"`annotate`, {count:,} new {title}"
    check = f"cosine {(vectors * expected).sum(axis=1).min():.4f} at the lowest"
    return [
        race(work, "a plain OpenVINO export, with transformers' loader", ours, plain * count / (1 + count // 4)),
        race("The same", "a transformers float32 loop", ours, loop * count, check),
    ]


def annotating():
    """Tuplet is a whole process, from start-up to its output file. The peers are timed without their start-up."""
    with scratch() as folder:
        python("-m", "benchmarks.plain_openvino", "export", SIGLIP.folder(), folder / "plain.xml")
        rows = races(folder, "500 × 375 JPEGs", size(1024, 2))
        if not common.SLICE:
            rows += races(folder, "12-megapixel JPEGs", 256, (4000, 3000))
            rows += races(folder, "500 × 375 JPEGs, with `--exact`", 256, exact=True)
            with mock.patch.dict("os.environ", _AVX2):
                rows += races(folder, "500 × 375 JPEGs, all capped at AVX2", 128)
    return {"speed": rows}


def approximations():
    """What int8, bfloat16, and decoding a large JPEG at 1/8 scale cost the built-in model."""
    model, test = Annotator().model, coco("test")
    paths = gold_paths()[: size(None, 4)]
    fast, exact = vectors_of(paths), vectors_of(paths, exact=True)
    float32 = flickr.siglip(path.name for path in paths)

    def true_on_coco(exact):
        return test.scores(model.label(vectors_of(test.paths, exact), 1))["True"]

    on_coco = {"Change in COCO's True": true_on_coco(exact=False) - true_on_coco(exact=True)}
    rows = [
        _approximation_row("The fast path, against the exact one", model, fast, exact) | cells(on_coco),
        _approximation_row("The exact path, against transformers' float32", model, exact, float32),
        _approximation_row("JPEGs decoded at 1/8 scale, against whole", model, *_scaled_and_whole(paths)),
    ]
    return {"approximations": rows}


def _approximation_row(title, model, approximate, reference):
    def scores(vectors):
        every_photo = flickr.siglip(gold()[0])
        every_photo[: len(vectors)] = vectors  # a slice has only some
        return Scores(answers(model, every_photo)).on("all")

    ours, theirs = scores(approximate), scores(reference)
    changes = {f"Change in {key}": ours[key] - theirs[key] for key in ("Precision", "hit@5")}
    cosine = (approximate * reference).sum(axis=1).min()
    return {"Approximation": title, "Lowest cosine": f"{cosine:.4f}"} | cells(changes)


def _scaled_and_whole(paths):
    """The vectors of the photos as large JPEGs: decoded at 1/8 scale, and decoded whole."""
    side = size(8 * int(224 * decoding.OVERSAMPLING), 700)  # the smallest that is decoded at 1/8
    with scratch() as folder:
        enlarged = [folder / path.name for path in paths]
        for path, target in zip(paths, enlarged, strict=True):
            Image.open(path).resize((side, side), Image.Resampling.BICUBIC).save(target, quality=92)
        scaled = vectors_of(enlarged)
        with scratch(), mock.patch.object(decoding, "OVERSAMPLING", 100):
            return scaled, vectors_of(enlarged)
