"""Rebuild the built-in photo model: python recipes/annotator.py

It reads the folder $TUPLET_DATA, and WordNet from /usr/share/wordnet.

1. The extractor reads 180,000 captions, most of which have no photo here. Their tuples give each field's common words,
   how often each is used, and which go together.
2. With the encoder's zero-shot scores, that makes a model that has seen no photo. A correction to it is fitted to the
   photos, and to stand-ins made from captions.
3. WordNet adds thousands of rare actors. Labels are vectors, so they need no photo.
"""

import argparse
import csv
import gzip
import math
import os
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from photo_fit import Corpus, Learnt, stand_ins, with_rare_actors
from photo_labels import LEAST_TUPLES, PHRASES, Nouns, excluded_words
from tokenizers import Tokenizer

from tuplet import TupleExtractor
from tuplet.cli.console import Console
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, write_model
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.fields import EMPTY, FIELDS, Field, chain_order
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import prompts, text_vectors
from tuplet.photos.storage import to_file
from tuplet.photos.training.geometry import new_doubt, principal_spread
from tuplet.photos.training.mentions import with_mentions, with_phrases
from tuplet.photos.training.vocabulary import USELESS, Choices, build_vocabulary
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import noun_lemma, verb_lemma

CHAIN = chain_order(FIELDS)
STAND_INS, STAND_IN_WEIGHT = 12_000, 0.5
COCO_WEIGHT = 2.0  # of a caption of a photo that has two. Flickr8k has far more, of far fewer kinds of thing.
LINK_SHRINK = 0.8  # The fit makes the links too strong for new photos.
# Slope and intercept, chosen on COCO's dev photos.
CALIBRATION = {"predicate": (1.07, 2.25), "actor": (1.08, 2.8), "locative": (1.15, 2.7)}
ALIASES = {"predicate": {"do": "perform"}}  # as in "does a trick"
RARE_OFFSET, MOST_OFFSET = -0.8, 1.3


def read_captions(path):
    """By photo, or all under None if the file names no photos."""
    captions = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            captions[row.get("image")].append(row["caption"])
    return dict(captions)


class Captions:
    """The tuples of every caption, in the words that the model will learn."""

    def __init__(self, texts, extractor):
        self.texts = list(dict.fromkeys(texts))
        self.excluded = {name: words.union(*USELESS[name].values()) for name, words in excluded_words().items()}
        self.excluded["actor"] |= lexicon.PICTURES
        stated = [
            [self._without_excluded(said) for said in with_phrases(text, tuples, PHRASES)]
            for text, tuples in zip(self.texts, extractor.predict(self.texts), strict=True)
        ]
        self.labels = {name: self._common(name, stated) for name in CHAIN}
        actors = set(self.labels["actor"])
        self._tuples = {
            text: with_mentions(text, tuples, actors) for text, tuples in zip(self.texts, stated, strict=True)
        }

    def _without_excluded(self, said):
        kept = {role: [w for w in said[role] if w not in self.excluded[role]] for role in ("actor", "locative")}
        return (
            said | kept | {"predicate": None if said["predicate"] in self.excluded["predicate"] else said["predicate"]}
        )

    def _common(self, name, stated):
        counts = Counter()
        for said in (said for tuples in stated for said in tuples):
            if name == "predicate":
                counts[said["predicate"]] += 1
            else:
                counts.update(said[name] + said["patient"] if name == "actor" else said[name])
        wanted = (word for word, count in counts.most_common() if count >= LEAST_TUPLES[name] or word in PHRASES)
        return [word for word in wanted if word and word not in self.excluded[name]]

    def examples(self, photos):
        """For each photo's list of captions, its weighted tuples, in the chain's order."""
        tuples = [[said for text in texts for said in self._tuples[text]] for texts in photos]
        known = {name: set(labels) for name, labels in self.labels.items()}
        return build_vocabulary(tuples, Choices(CHAIN, max_labels=0, known=known)).examples

    def mentions(self):
        """How many captions have each lemma, or pair of words, in whatever role."""
        counts = Counter()
        for text in self.texts:
            words = tokens.words(text.lower())
            pairs = (f"{first} {noun_lemma(second)}" for first, second in pairwise(words))
            counts.update({*words, *map(noun_lemma, words), *map(verb_lemma, words), *pairs})
        return counts


def photo_vectors(encoder, folder, names, progress):
    vectors = []
    for photo in encoder.encode(folder / "photos" / name for name in names):
        vectors.append(photo.vector)
        progress.update("Encoding photos", len(vectors), len(names))
    return np.array(vectors, np.float32)


def build(data, extractor, encoder, progress, coco_photos=True):
    """Without `coco_photos`, the model sees only Flickr8k's, which a benchmark of learning from COCO needs."""
    flickr, coco = (read_captions(data / name / "captions-train.csv") for name in ("flickr8k", "coco"))
    unseen = read_captions(data / "coco/more-captions.csv.gz")
    sources = [flickr, coco if coco_photos else {}, unseen, read_captions(data / "conceptual-captions/captions.csv.gz")]
    captions = Captions([text for source in sources for texts in source.values() for text in texts], extractor)
    corpus = Corpus(captions.labels, captions.examples([text] for text in captions.texts))

    sets = [photo_vectors(encoder, data / "flickr8k", flickr, progress)]
    examples, weights = captions.examples(flickr.values()), [1.0] * len(flickr)
    simulated = []
    if coco_photos:
        sets.append(photo_vectors(encoder, data / "coco", coco, progress))
        examples += captions.examples(coco.values())
        weights += [COCO_WEIGHT * (2 / len(texts)) ** 0.5 for texts in coco.values()]
        # A stand-in is made from a photo's longest caption, and is taught the others, so that it cannot just be read.
        described = [sorted(texts, key=len) for texts in unseen.values() if len(texts) >= 4][:STAND_INS]
        longest = encoder.encode_text([max(texts, key=len) for texts in coco.values()])
        simulated.append(stand_ins(encoder.encode_text([texts[-1] for texts in described]), longest, sets[-1]))
        examples += captions.examples(texts[:-1] for texts in described)
        weights += [STAND_IN_WEIGHT] * len(described)
    photos, centre = np.vstack(sets), np.mean([vectors.mean(axis=0) for vectors in sets], axis=0)
    text = text_vectors(encoder, captions.labels)
    learnt = Learnt(corpus, text, np.vstack([photos, *simulated]), centre, examples, weights, progress)

    tokenizer = Tokenizer.from_file(str(encoder.model.folder(progress) / "tokenizer.json"))
    tokenizer.no_padding()
    nouns = Nouns(captions.texts, lambda word: len(tokenizer.encode(f" {word}", add_special_tokens=False)))
    rare, aliases = nouns.rare(set(captions.labels["actor"]), captions.excluded["actor"])
    rare.sort(key=nouns.familiarity, reverse=True)
    rare_text = text_vectors(encoder, {"actor": rare})["actor"]
    potentials = with_rare_actors(learnt, rare_text, np.array(list(map(nouns.familiarity, rare))), photos)
    potentials = replace(potentials, pairwise=[LINK_SHRINK * table for table in potentials.pairwise])

    mentions = captions.mentions()
    fields = {name: field(name, corpus, text[name], learnt.strengths[name], mentions) for name in FIELDS}
    fields["actor"] = with_rare_labels(fields["actor"], rare, rare_text, aliases, nouns)
    record = learnt.record | {
        "data": ["Flickr8k", "COCO" if coco_photos else "COCO's captions", "Conceptual Captions", "WordNet"],
        "photos": len(photos),
        "captions": len(captions.texts),
        "tuples": corpus.n_tuples,
        "label_photos": {name: label_photos(examples[: len(photos)], name, captions.labels[name]) for name in FIELDS},
        "label_captions": {name: corpus.counts[name][1:].round().astype(int).tolist() for name in FIELDS},
        "prompts": {name: prompts(name) for name in FIELDS},
    }
    return PhotoModel(
        encoder.model, fields, potentials, centre, principal_spread(photos, centre), new_doubt(encoder), record
    )


def field(name, corpus, text, strength, mentions):
    """A word that captions use more often than they give it this role is likelier than its marginal says."""
    classes, counts = corpus.classes[name], corpus.counts[name]
    offsets = {
        label: round(min(math.log((mentions[label] + 1) / (count + 1)), MOST_OFFSET), 2)
        for label, count in zip(classes, counts, strict=True)
        if label != EMPTY and label not in lexicon.COLOURS  # whose mentions are not of the thing
    }
    text = np.vstack([np.zeros_like(text[:1]), text])
    return Field(name, classes, list(classes), text, strength, CALIBRATION[name], ALIASES.get(name, {}), offsets)


def with_rare_labels(actors, rare, text, aliases, nouns):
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


def label_photos(examples, name, labels):
    place = CHAIN.index(name)
    counts = Counter(label for example in examples for label in {written[place] for written in example})
    return [counts[label] for label in labels]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", default=BUILT_IN / "annotator.safetensors")
    parser.add_argument("--without-coco-photos", action="store_true", help="Learn from Flickr8k's photos alone.")
    arguments = parser.parse_args()
    with Console() as console:
        encoder = PhotoEncoder(Pretrained.find(DEFAULT_ENCODER, console), progress=console, exact=True)
        data, extractor = Path(os.environ["TUPLET_DATA"]), TupleExtractor(progress=console)
        model = build(data, extractor, encoder, console, coco_photos=not arguments.without_coco_photos)
        write_model(arguments.output, to_file(model))
        console.note(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
