"""The real encoder and the quality floors, through the commands. They need TUPLET_DATA."""

import csv
import json

import numpy as np

from tuplet import Annotator
from tuplet.encoders.pretrained import Pretrained
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder


def score(run, data, folder, *model):
    gold = [data / f"flickr8k/tuples-{part}.jsonl" for part in ("train", "test")]
    names = {json.loads(line)["image"] for path in gold for line in path.read_text(encoding="utf-8").splitlines()}
    run(
        "annotate",
        *(data / "flickr8k/photos" / name for name in names),
        *model,
        "--complete",
        "-o",
        folder / "out.jsonl",
    )
    return json.loads(run("evaluate", folder / "out.jsonl", "--gold", *gold).stdout)


def test_vectors_match_the_published_ones(data):
    with np.load(data / "flickr8k/siglip2-base-patch16-224.npz") as file:
        names, expected = file["names"][:32], file["vectors"][:32].astype(float)
    photos = PhotoEncoder(Pretrained.find(DEFAULT_ENCODER), exact=True).encode(
        data / "flickr8k/photos" / name for name in names
    )
    cosines = (np.array([photo.vector for photo in photos]) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines.min() > 0.999


def test_extraction(run, data, tmp_path):
    gold = data / "flickr8k/tuples-test.jsonl"
    run("extract", gold, "-o", tmp_path / "out.jsonl")
    assert json.loads(run("evaluate", tmp_path / "out.jsonl", "--gold", gold).stdout)["f1"] >= 67


def test_the_built_in_model(run, data, tmp_path):
    from importlib.resources import files

    scores = score(run, data, tmp_path)
    assert (scores["photos"], scores["precision"] >= 61.5, scores["hit@5"] >= 46) == (506, True, True), scores
    (cat,) = Annotator().annotate(files("skimage") / "data/chelsea.png")
    assert cat["tuples"][0]["labels"]["actor"] == "cat"


def test_three_hundred_photos(run, data, tmp_path):
    with (data / "flickr8k/captions-train.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))[:1500]
    (tmp_path / "captions.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    run(
        "train",
        data / "flickr8k/photos",
        "--captions",
        tmp_path / "captions.jsonl",
        "--from",
        "none",
        "-o",
        tmp_path / "model",
    )
    scores = score(run, data, tmp_path, "-m", tmp_path / "model")
    assert scores["precision"] >= 54
    assert scores["hit@5"] >= 29
