"""`tuplet annotate` against a batched transformers float32 loop: python benchmarks/annotate_speed.py

Both get the same new JPEG files. Tuplet is timed as a whole process, from start-up to its output
file, with its network converted and none of the photos' vectors cached. The loop is timed without
its imports and model loading, at the best of three batch sizes.
"""

import argparse
import secrets
import tempfile
import time
from pathlib import Path

import numpy as np
from common import FLICKR, report, tuplet
from PIL import Image

from tuplet.encoders.photo_encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.encoders.pretrained import Pretrained


def write_photos(folder, count, size):
    """The full-size photos, enlarged if a size is given, each with a tail of random bytes so that no cache knows it."""
    originals = sorted((FLICKR / "fullsize").iterdir())
    paths = [folder / f"{number:05}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        original = originals[number % len(originals)]
        if size:
            photo = np.asarray(Image.open(original).resize(size, Image.Resampling.BICUBIC))
            grain = np.random.default_rng(number).integers(-6, 7, (*photo.shape[:2], 1), dtype=np.int16)
            Image.fromarray((photo + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
        path.write_bytes((path if size else original).read_bytes() + secrets.token_bytes(16))
    return paths


def transformers_loop(folder):
    import torch
    from transformers import AutoModel
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    model, processor = AutoModel.from_pretrained(folder).eval(), AutoImageProcessor.from_pretrained(folder)

    @torch.inference_mode()
    def loop(paths, batch):
        began, vectors = time.perf_counter(), []
        for start in range(0, len(paths), batch):
            photos = [Image.open(path).convert("RGB") for path in paths[start : start + batch]]
            vectors.append(model.get_image_features(**processor(photos, return_tensors="pt")).pooler_output)
        return time.perf_counter() - began, torch.nn.functional.normalize(torch.cat(vectors)).numpy()

    return loop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=512)
    parser.add_argument("--size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"))
    arguments = parser.parse_args()
    encoder = Pretrained.find(DEFAULT_ENCODER)
    with tempfile.TemporaryDirectory() as name:
        output = Path(name, "out.jsonl")
        first, *paths = write_photos(Path(name), arguments.photos + 1, arguments.size)
        tuplet("annotate", first, "--device", "cpu", "-o", output)
        ours, again = (tuplet("annotate", *paths, "--device", "cpu", "-o", output)[1] for _ in range(2))
        vectors = np.array([photo.vector for photo in PhotoEncoder(encoder).encode(paths)], dtype=float)
        loop = transformers_loop(encoder.folder())
        loop(paths[:4], 4)
        batch = min((4, 16, 32), key=lambda batch: loop(paths[:32], batch)[0])
        theirs, expected = loop(paths, batch)
    report(
        photos=len(paths),
        tuplet_per_second=len(paths) / ours,
        transformers_per_second=len(paths) / theirs,
        ratio=theirs / ours,
        lowest_cosine=float(((vectors * expected).sum(axis=1) / np.linalg.norm(vectors, axis=1)).min()),
        second_run_seconds=again,
        batch=batch,
    )


if __name__ == "__main__":
    main()
