"""`annotate` on new photos, beside the two ways that a user would otherwise encode them."""

import json
import os
import subprocess
import sys
from unittest import mock

import numpy as np

from benchmarks.command_speed import scratch, write_photos
from benchmarks.common import ROOT, python, race, size, tuplet
from tuplet.encoders.pretrained import SIGLIP
from tuplet.photos.encoder import PhotoEncoder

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


def races(folder, title, count, enlarged=None, exact=False):
    """The peers take as long for each photo, so they are timed on some, and scaled."""
    source, photos, sample = SIGLIP.folder(), folder / title, folder / f"some {title}"
    paths = write_photos(photos, count + 1, enlarged)
    sample.mkdir()
    for path in paths[: 1 + count // 4]:
        os.link(path, sample / path.name)
    options = ["--device", "cpu", "-o", folder / "out.jsonl", *["--exact"] * exact]
    tuplet("annotate", paths[0], *options)
    ours = tuplet("annotate", photos, *options)[0]
    plain = printed(
        "-m", "benchmarks.plain_openvino", "run", source, folder / "plain.xml", sample, folder / "plain.npy"
    )
    loop = printed("-c", _TRANSFORMERS, source, photos, min(count, 16), folder / "loop.npy")

    expected = np.load(folder / "loop.npy")
    found = [photo.vector for photo in PhotoEncoder(SIGLIP, "cpu", exact=exact).encode(paths[: len(expected)])]
    work = f"`annotate`, {count:,} new {title}"
    check = f"cosine {(found * expected).sum(axis=1).min():.4f} at the lowest"
    return [
        race(work, "a plain OpenVINO export, with transformers' loader", ours, plain * count / (1 + count // 4), ""),
        race("The same", "a transformers float32 loop", ours, loop * count, check),
    ]


def annotating():
    """Tuplet is a whole process, from start-up to its output file. The peers are timed without their start-up."""
    with scratch() as folder:
        python("-m", "benchmarks.plain_openvino", "export", SIGLIP.folder(), folder / "plain.xml")
        rows = races(folder, "500 × 375 JPEGs", size(1024, 2))
        if size(True, False):
            rows += races(folder, "12-megapixel JPEGs", 256, (4000, 3000))
            rows += races(folder, "500 × 375 JPEGs, with `--exact`", 256, exact=True)
            with mock.patch.dict("os.environ", _AVX2):
                rows += races(folder, "500 × 375 JPEGs, all capped at AVX2", 128)
    return {"speed": rows}
