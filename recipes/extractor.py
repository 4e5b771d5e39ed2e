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
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from archive_style import ArchiveStyle, mark_names

from tuplet.captions.extractor import Sentences, caption_sentences, extractor_file
from tuplet.captions.network import Tagger
from tuplet.captions.pieces import Splitter, Tags, tag
from tuplet.captions.targets import targets
from tuplet.captions.training import train
from tuplet.cli.console import Console
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, write_model
from tuplet.progress import Progress

TEACHER, TEACHER_LAYERS, TEACHERS = "FacebookAI/roberta-base", [8], 2
STUDENT, STUDENT_LAYERS = "sentence-transformers/all-MiniLM-L6-v2", [1, 2, 4]
FACTUAL_CAPTIONS = 12_000  # drawn to join Flickr8k's
REWRITTEN = 20_000  # sentences that are added again, in the style of archives
GOLD_REPEATS = 3


def read_gold(data: Path) -> tuple[Sentences, list[Tags]]:
    """The sentences of the captions that have tuples, and their tags."""
    sentences, tags = [], []
    for line in (data / "flickr8k/tuples-train.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        own = caption_sentences(row["caption"])
        sentences += own
        tags += targets(own, row["tuples"])
    return sentences, tags


def read_unlabelled(data: Path) -> Sentences:
    """The sentences for the teachers to label."""
    with (data / "flickr8k/captions-train.csv").open(encoding="utf-8", newline="") as file:
        captions = [row["caption"] for row in csv.DictReader(file)]
    with gzip.open(data / "factual/train.csv.gz", "rt", encoding="utf-8", newline="") as file:
        regions = sorted({row["caption"].capitalize() for row in csv.DictReader(file)})
    captions += random.Random(0).sample(regions, FACTUAL_CAPTIONS)
    return [words for caption in dict.fromkeys(captions) for words in caption_sentences(caption)]


def new_tagger(name: str, layers: list[int], seed: int, progress: Progress) -> tuple[Tagger, Splitter]:
    """A pretrained encoder with an untrained head, and its tokenizer."""
    folder = Pretrained.find(name, progress).folder(progress)
    torch.manual_seed(seed)
    return Tagger(folder, layers), Splitter((folder / "tokenizer.json").read_text(encoding="utf-8"))


def teacher_tags(
    gold: Sentences, gold_tags: list[Tags], sentences: Sentences, seed: int, progress: Progress
) -> list[Tags]:
    """Fine-tune a teacher on the gold, and tag `sentences` with it."""
    teacher, split = new_tagger(TEACHER, TEACHER_LAYERS, seed, progress)
    train(
        teacher,
        split(gold),
        gold_tags,
        epochs=6,
        rate=1e-3,
        backbone_rate=6e-5,
        budget=256,
        seed=seed,
        progress=progress,
    )

    def network(*inputs: np.ndarray) -> list[np.ndarray]:
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            return [output.float().numpy() for output in teacher(*map(torch.from_numpy, inputs))]

    progress.note(f"Teacher {seed + 1} of {TEACHERS} labels {len(sentences):,} sentences.")
    return tag(split(sentences), network)


def average(opinions: Sequence[Tags]) -> Tags:
    """The mean of the teachers' tags for one sentence."""
    return Tags(
        anchors=np.mean([tags.anchors for tags in opinions], axis=0),
        names=np.mean([tags.names for tags in opinions], axis=0),
        roles=np.mean([tags.roles for tags in opinions], axis=0),
    )


def add_rewritten(sentences: Sentences, tags: list[Tags]) -> None:
    """Append a sample of the sentences in the style of archives, and their tags."""
    rewrite = ArchiveStyle(seed=0)
    for index in random.Random(0).sample(range(len(sentences)), REWRITTEN):
        words, moved_tags = rewrite(sentences[index], tags[index])
        sentences.append(words)
        tags.append(moved_tags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", default=BUILT_IN / "extractor.safetensors")
    output = parser.parse_args().output
    data = Path(os.environ["TUPLET_DATA"])
    gold, gold_tags = read_gold(data)
    sentences = read_unlabelled(data)
    with Console() as console:
        by_teacher = [teacher_tags(gold, gold_tags, sentences, seed, console) for seed in range(TEACHERS)]
        tags = [average(opinions) for opinions in zip(*by_teacher, strict=True)]
        sentences += gold * GOLD_REPEATS
        tags += gold_tags * GOLD_REPEATS
        mark_names(sentences, tags)
        add_rewritten(sentences, tags)

        student, split = new_tagger(STUDENT, STUDENT_LAYERS, 0, console)
        train(student, split(sentences), tags, epochs=4, rate=3e-3, budget=1024, progress=console)
        write_model(output, extractor_file(student, Pretrained.find(STUDENT)))
        console.note(f"Wrote {output}")


if __name__ == "__main__":
    main()
