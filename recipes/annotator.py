"""Rebuild the built-in photo model: python recipes/annotator.py

It reads the folder $TUPLET_DATA, and WordNet from /usr/share/wordnet.

1. The extractor reads 180,000 captions, most of which have no photo here. Their tuples give each field's common words,
   how often each is used, and which go together. See photo_captions.py.
2. With the encoder's zero-shot scores, that makes a model that has seen no photo. A correction to it is fitted to the
   photos, and to stand-ins made from captions. See photo_fit.py.
3. WordNet adds thousands of rare actors. Labels are vectors, so they need no photo. See photo_labels.py.
"""

import argparse
import math
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
from photo_captions import CHAIN, Captions, captions_by_photo
from photo_fit import Corpus, Learnt, stand_ins, with_rare_actors
from photo_labels import Nouns
from tokenizers import Tokenizer

from tuplet import TupleExtractor
from tuplet.cli.console import Console
from tuplet.core.arrays import Floats
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, write_model
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.fields import EMPTY, FIELDS, Field
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import prompts, text_vectors
from tuplet.photos.storage import to_file
from tuplet.photos.training.photo_statistics import new_doubt, principal_spread
from tuplet.photos.training.vocabulary import Example, count_photos
from tuplet.progress import Progress
from tuplet.text import lexicon

STAND_INS, STAND_IN_WEIGHT = 12_000, 0.5
STAND_IN_CAPTIONS = 4  # that a photo needs, to get a stand-in
COCO_WEIGHT = 2.0  # of a caption of a photo that has two. Flickr8k has far more, of far fewer kinds of thing.
LINK_SHRINK = 0.8  # The fit makes the links too strong for new photos.
# Slope and intercept, chosen on COCO's dev photos.
CALIBRATION = {"predicate": (1.07, 2.25), "actor": (1.08, 2.8), "locative": (1.15, 2.7)}
ALIASES = {"predicate": {"do": "perform"}}  # as in "does a trick"
RARE_OFFSET, MOST_OFFSET = -0.8, 1.3  # added to a label's intercept


@dataclass
class TrainingSet:
    """The rows that the correction is fitted to: those of real photos, and then those of stand-ins."""

    photo_sets: list[Floats] = field(default_factory=list)  # each data set's vectors
    stand_in_sets: list[Floats] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)  # by row
    weights: list[float] = field(default_factory=list)  # by row


def build(
    data: Path, extractor: TupleExtractor, encoder: PhotoEncoder, progress: Progress, coco_photos: bool = True
) -> PhotoModel:
    """Without `coco_photos`, the model sees only Flickr8k's, which a benchmark of learning from COCO needs."""
    # 1. The captions' words and their counts.
    flickr = captions_by_photo(data / "flickr8k/captions-train.csv")
    coco = captions_by_photo(data / "coco/captions-train.csv") if coco_photos else {}
    without_photos = captions_by_photo(data / "coco/more-captions.csv.gz")
    conceptual = captions_by_photo(data / "conceptual-captions/captions.csv.gz")
    by_photo = [*flickr.values(), *coco.values(), *without_photos.values(), *conceptual.values()]
    captions = Captions(chain.from_iterable(by_photo), extractor)
    corpus = Corpus(captions.labels, captions.examples([text] for text in captions.texts))

    # 2. The correction.
    training = TrainingSet()
    training.photo_sets.append(photo_vectors(encoder, data / "flickr8k", flickr, progress))
    training.examples += captions.examples(flickr.values())
    training.weights += [1.0] * len(flickr)
    if coco_photos:
        coco_vectors = photo_vectors(encoder, data / "coco", coco, progress)
        training.photo_sets.append(coco_vectors)
        training.examples += captions.examples(coco.values())
        training.weights += [COCO_WEIGHT * (2 / len(texts)) ** 0.5 for texts in coco.values()]
        add_stand_ins(training, captions, without_photos.values(), coco.values(), coco_vectors, encoder)
    photos = np.vstack(training.photo_sets)
    centre = np.mean([vectors.mean(axis=0) for vectors in training.photo_sets], axis=0)  # each set counts alike
    text = text_vectors(encoder, captions.labels)
    vectors = np.vstack([photos, *training.stand_in_sets])
    learnt = Learnt(corpus, text, vectors, centre, training.examples, training.weights, progress)
    mentions = captions.mentions()
    fields = {name: learnt_field(name, corpus, text[name], learnt.strengths[name], mentions) for name in FIELDS}

    # 3. The rare actors.
    nouns = wordnet_nouns(captions, encoder, progress)
    rare, aliases = nouns.rare(set(captions.labels["actor"]), captions.excluded["actor"])
    rare.sort(key=nouns.familiarity, reverse=True)
    rare_text = text_vectors(encoder, {"actor": rare})["actor"]
    familiarity = np.array([nouns.familiarity(word) for word in rare])
    potentials = with_rare_actors(learnt, rare_text, familiarity, photos)
    fields["actor"] = with_rare_labels(fields["actor"], rare, rare_text, aliases, nouns)

    return PhotoModel(
        encoder=encoder.model,
        fields=fields,
        potentials=replace(potentials, pairwise=[LINK_SHRINK * table for table in potentials.pairwise]),
        centre=centre,
        spread=principal_spread(photos, centre),
        doubt=new_doubt(encoder),
        training=learnt.record | data_record(captions, corpus, training.examples[: len(photos)], coco_photos),
    )


def photo_vectors(encoder: PhotoEncoder, folder: Path, names: Collection[str], progress: Progress) -> Floats:
    vectors = []
    for photo in encoder.encode(folder / "photos" / name for name in names):
        vectors.append(photo.vector)
        progress.update("Encoding photos", len(vectors), len(names))
    return np.array(vectors, np.float32)


def add_stand_ins(
    training: TrainingSet,
    captions: Captions,
    without_photos: Collection[list[str]],
    paired_captions: Collection[list[str]],
    paired_photos: Floats,
    encoder: PhotoEncoder,
) -> None:
    """A stand-in is made from a photo's longest caption, and is taught the others, so that it cannot just be read."""
    chosen = [sorted(texts, key=len) for texts in without_photos if len(texts) >= STAND_IN_CAPTIONS][:STAND_INS]
    paired_texts = encoder.encode_text([max(texts, key=len) for texts in paired_captions])
    longest = encoder.encode_text([texts[-1] for texts in chosen])
    training.stand_in_sets.append(stand_ins(longest, paired_texts, paired_photos))
    training.examples += captions.examples(texts[:-1] for texts in chosen)
    training.weights += [STAND_IN_WEIGHT] * len(chosen)


def wordnet_nouns(captions: Captions, encoder: PhotoEncoder, progress: Progress) -> Nouns:
    tokenizer = Tokenizer.from_file(str(encoder.model.folder(progress) / "tokenizer.json"))
    tokenizer.no_padding()
    return Nouns(captions.texts, lambda word: len(tokenizer.encode(f" {word}", add_special_tokens=False)))


def learnt_field(name: str, corpus: Corpus, text: Floats, strength: float, mentions: Counter[str]) -> Field:
    """A word that captions use more often than they give it this role is likelier than its marginal says."""
    classes = corpus.classes[name]
    offsets = {}
    for label, count in zip(classes, corpus.counts[name], strict=True):
        if label != EMPTY and label not in lexicon.COLOURS:  # a colour's mentions are not of the thing
            offset = math.log((mentions[label] + 1) / (count + 1))
            offsets[label] = round(min(offset, MOST_OFFSET), 2)
    text = np.vstack([np.zeros_like(text[:1]), text])
    return Field(name, classes, list(classes), text, strength, CALIBRATION[name], ALIASES.get(name, {}), offsets)


def with_rare_labels(actors: Field, rare: list[str], text: Floats, aliases: dict[str, str], nouns: Nouns) -> Field:
    """The field with a class for each rare actor, and with what WordNet says of all its classes."""
    classes = actors.classes + rare
    broader = nouns.broader(classes[1:])
    return replace(
        actors,
        classes=classes,
        shown=list(classes),
        text=np.vstack([actors.text, text]),
        aliases={word: label for word, label in aliases.items() if word not in classes},
        offsets=actors.offsets | dict.fromkeys(rare, RARE_OFFSET),
        broader=broader,
        specific=nouns.specific(rare, broader),
    )


def data_record(captions: Captions, corpus: Corpus, photos: list[Example], coco_photos: bool) -> dict[str, object]:
    """What the model file says of its data. `photos` are the examples of the real photos."""
    label_photos = {}
    for name in FIELDS:
        counts = count_photos(photos, CHAIN.index(name))
        label_photos[name] = [counts[label] for label in captions.labels[name]]
    return {
        "data": ["Flickr8k", "COCO" if coco_photos else "COCO's captions", "Conceptual Captions", "WordNet"],
        "photos": len(photos),
        "captions": len(captions.texts),
        "tuples": corpus.n_tuples,
        "label_photos": label_photos,
        "label_captions": {name: corpus.counts[name][1:].round().astype(int).tolist() for name in FIELDS},
        "prompts": {name: prompts(name) for name in FIELDS},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", default=BUILT_IN / "annotator.safetensors")
    parser.add_argument("--without-coco-photos", action="store_true", help="Learn from Flickr8k's photos alone.")
    arguments = parser.parse_args()
    with Console() as console:
        encoder = PhotoEncoder(Pretrained.find(DEFAULT_ENCODER, console), progress=console, exact=True)
        extractor = TupleExtractor(progress=console)
        data = Path(os.environ["TUPLET_DATA"])
        model = build(data, extractor, encoder, console, coco_photos=not arguments.without_coco_photos)
        write_model(arguments.output, to_file(model))
        console.note(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
