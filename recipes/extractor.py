"""Rebuild the built-in extractor: python recipes/extractor.py

Two thousand captions with tuples are too few to train a small network well. So RoBERTa teachers are
fine-tuned on them and label many more captions, a share of those is rewritten in the style of
archives, and the shipped head learns from all of it. It reads the folder $TUPLET_DATA.
"""

import argparse
import csv
import gzip
import json
import os
import random
from pathlib import Path

import numpy as np
import torch
from archive_style import ArchiveStyle, mark_names

from tuplet.captions.extractor import caption_sentences, extractor_file
from tuplet.captions.network import Tagger
from tuplet.captions.pieces import Splitter, Tags, tag
from tuplet.captions.targets import targets
from tuplet.captions.training import train
from tuplet.cli.console import Console
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, write_model

TEACHER, TEACHER_LAYERS, TEACHERS = "FacebookAI/roberta-base", [8], 2
STUDENT, STUDENT_LAYERS = "sentence-transformers/all-MiniLM-L6-v2", [1, 2, 4]
FACTUAL_CAPTIONS, REWRITTEN, GOLD_REPEATS = 12_000, 20_000, 3


def read_gold(data):
    sentences, tags = [], []
    for line in (data / "flickr8k/tuples-train.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        found = caption_sentences(row["caption"])
        sentences += found
        tags += targets(found, row["tuples"])
    return sentences, tags


def read_unlabelled(data):
    with (data / "flickr8k/captions-train.csv").open(encoding="utf-8", newline="") as file:
        captions = [row["caption"] for row in csv.DictReader(file)]
    with gzip.open(data / "factual/train.csv.gz", "rt", encoding="utf-8", newline="") as file:
        regions = sorted({row["caption"].capitalize() for row in csv.DictReader(file)})
    captions += random.Random(0).sample(regions, FACTUAL_CAPTIONS)
    return [words for caption in dict.fromkeys(captions) for words in caption_sentences(caption)]


def new_tagger(name, layers, seed, console):
    folder = Pretrained.find(name, console).folder(console)
    torch.manual_seed(seed)
    return Tagger(folder, layers), Splitter((folder / "tokenizer.json").read_text(encoding="utf-8"))


def teach(gold, gold_tags, sentences, seed, console):
    teacher, split = new_tagger(TEACHER, TEACHER_LAYERS, seed, console)
    train(
        teacher,
        split(gold),
        gold_tags,
        epochs=6,
        rate=1e-3,
        backbone_rate=6e-5,
        budget=256,
        seed=seed,
        progress=console,
    )

    def network(*inputs):
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            return [output.float().numpy() for output in teacher(*map(torch.from_numpy, inputs))]

    console.note(f"Teacher {seed + 1} of {TEACHERS} labels {len(sentences):,} sentences.")
    return tag(split(sentences), network)


def average(opinions):
    return Tags(
        *(np.mean([getattr(tags, part) for tags in opinions], axis=0) for part in ("anchors", "names", "roles"))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", default=BUILT_IN / "extractor.safetensors")
    output, data = parser.parse_args().output, Path(os.environ["TUPLET_DATA"])
    gold, gold_tags = read_gold(data)
    sentences = read_unlabelled(data)
    with Console() as console:
        opinions = [teach(gold, gold_tags, sentences, seed, console) for seed in range(TEACHERS)]
        tags = [average(each) for each in zip(*opinions, strict=True)] + gold_tags * GOLD_REPEATS
        sentences += gold * GOLD_REPEATS
        mark_names(sentences, tags)
        rewrite = ArchiveStyle(seed=0)
        for index in random.Random(0).sample(range(len(sentences)), REWRITTEN):
            words, moved = rewrite(sentences[index], tags[index])
            sentences.append(words)
            tags.append(moved)
        student, split = new_tagger(STUDENT, STUDENT_LAYERS, 0, console)
        train(student, split(sentences), tags, epochs=4, rate=3e-3, budget=1024, progress=console)
        write_model(output, extractor_file(student, Pretrained.find(STUDENT)))
        console.note(f"Wrote {output}")


if __name__ == "__main__":
    main()
