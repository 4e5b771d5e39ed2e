"""Extraction F1, and the photo model's scores by size of archive: python benchmarks/quality.py [SIZE...]

Arguments after -- go to `tuplet train`. With --choosing, only the gold that defaults may be chosen on is scored.
"""

import argparse
import csv
import json
import sys
import tempfile
from pathlib import Path

from common import FLICKR, report, tuplet

SIZES = {"6000": (6000, 5), "300": (300, 5), "300-one-caption": (300, 1)}
TRAIN, TEST = FLICKR / "tuples-train.jsonl", FLICKR / "tuples-test.jsonl"


def write_captions(path, photos, each):
    by_photo = {}
    with (FLICKR / "captions-train.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_photo.setdefault(row["image"], []).append(row["caption"])
    rows = ({"image": image, "caption": captions[:each]} for image, captions in list(by_photo.items())[:photos])
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")


def score_photos(name, model, golds, folder):
    lines = [line for path in golds[0] for line in path.read_text(encoding="utf-8").splitlines()]
    photos = sorted({FLICKR / "photos" / json.loads(line)["image"] for line in lines})
    tuplet("annotate", *photos, *model, "-o", folder / "out.jsonl")
    for gold in golds:
        scores = json.loads(tuplet("evaluate", folder / "out.jsonl", "--gold", *gold)[0])
        report(model=name, **{key: scores[key] for key in ("photos", "precision", "recall", "hit@5")})


def main():
    ours, theirs = (
        (sys.argv[1:], [])
        if "--" not in sys.argv
        else (sys.argv[1 : sys.argv.index("--")], sys.argv[sys.argv.index("--") + 1 :])
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["extractor", "built-in", *SIZES], metavar="SIZE")
    parser.add_argument("--choosing", action="store_true")
    arguments = parser.parse_args(ours)
    golds = [[TRAIN]] if arguments.choosing else [[TRAIN, TEST], [TEST]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in arguments.parts:
            if part == "extractor":
                tuplet("extract", TEST, "-o", folder / "out.jsonl")
                report(model=part, **json.loads(tuplet("evaluate", folder / "out.jsonl", "--gold", TEST)[0]))
            elif part == "built-in":
                score_photos(part, [], golds, folder)
            else:
                write_captions(captions := folder / "captions.jsonl", *SIZES[part])
                _, seconds, peak = tuplet(
                    "train", FLICKR / "photos", "--captions", captions, "-o", folder / "model", *theirs
                )
                report(model=part, train_seconds=seconds, train_peak_gb=peak)
                score_photos(part, ["-m", folder / "model"], golds, folder)


if __name__ == "__main__":
    main()
