"""Choose each field's labels from the captions' tuples and the user's own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from tuplet.captions.decoding import CaptionTuple
from tuplet.photos.fields import CAPTION_FIELDS, EMPTY, FIELDS, spellings
from tuplet.photos.wording import Wording
from tuplet.text import lexicon

Labels = tuple[str | None, ...]  # in the order of the fields; None is unknown
Example = dict[Labels, float]  # one photo's tuples, and their weights

USELESS: dict[str, dict[str, Collection[str]]] = {
    "predicate": {"say nothing": lexicon.TACIT},
    "actor": {"say nothing": lexicon.VAGUE},
    "patient": {"say nothing": lexicon.VAGUE},
    "locative": {
        "say nothing": lexicon.VAGUE | lexicon.BEARINGS | lexicon.PICTURES,
        "are not places": lexicon.WORN | lexicon.BODY | lexicon.COLOURS | lexicon.PEOPLE - {"crowd"},
    },
}


@dataclass
class Vocabulary:
    labels: dict[str, Counter[str]]  # by field: each label's number of photos, commonest first
    examples: list[Example]  # by photo
    dropped: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)  # by field and reason
    answers: list[Example] = field(default_factory=list)  # by photo, the part of its example that the user wrote

    def classes(self, name: str) -> list[str]:
        return [EMPTY, *self.labels[name]]

    def answered(self, name: str) -> list[str]:
        """The labels that the user wrote."""
        place = list(self.labels).index(name)
        return list(dict.fromkeys(label for answer in self.answers for labels in answer if (label := labels[place])))

    def of_rows(self, rows: Sequence[int]) -> "Vocabulary":
        return replace(self, examples=[self.examples[row] for row in rows], answers=[self.answers[row] for row in rows])


@dataclass(frozen=True)
class Choices:
    """What the user asks of the vocabulary."""

    fields: Sequence[str] = FIELDS
    max_labels: int = 400
    drop: Mapping[str, Collection[str]] = field(default_factory=dict)
    wording: Mapping[str, Wording] = field(default_factory=dict)
    known: Mapping[str, Collection[str]] = field(default_factory=dict)  # a starting model's words, outside max_labels

    def merges(self, name: str) -> dict[str, str]:
        """The label that each word of the vocabulary file counts as, by every spelling of the word."""
        labels = self.wording[name].labels if name in self.wording else {}
        return {form: label for word, label in labels.items() for form in spellings(name, word)} | labels


def build_vocabulary(
    captions: Sequence[Sequence[CaptionTuple]],
    choices: Choices,
    written: Sequence[Sequence[Mapping[str, Sequence[str]]]] = (),
) -> Vocabulary:
    """From each photo's tuples, those of its captions and those that the user wrote.

    Each field keeps its commonest labels, and all the user's. Any other becomes unknown, and a useless one empty.
    """
    dropped: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    merges = {name: choices.merges(name) for name in choices.fields}
    examples: list[Example] = [defaultdict(float) for _ in captions]

    def observe(example: Example, values: Sequence[Sequence[str | None]], weight: float) -> None:
        """One statement is one observation, however many actors and places it lists."""
        for combination in (combinations := list(product(*values))):
            example[combination] += weight / len(combinations)

    def stated(said: Any, name: str) -> Sequence[str | None]:
        if name not in CAPTION_FIELDS:
            return [None]
        kept = []
        for word in filter(None, [said[name]] if name == "predicate" else said[name]):
            reason = next((reason for reason, words in USELESS[name].items() if word in words), None)
            if reason and word not in merges[name]:
                dropped[name, reason][word] += 1
            else:
                kept.append(merges[name].get(word, word))
        # Something did it: a caption that gives only a name or a pronoun leaves the actor unknown.
        return kept or [None if name == "actor" else EMPTY]

    for example, tuples in zip(examples, captions, strict=True):
        for said in tuples:
            observe(example, [stated(said, name) for name in choices.fields], said["probability"])
    typed = {}
    for place, name in enumerate(choices.fields):
        in_use = {labels[place] for example in examples for labels in example}.union(choices.known.get(name, ()))
        typed[name] = _typed_labels(name, written, merges[name], in_use)
    answers: list[Example] = [defaultdict(float) for _ in examples]
    for example, answer, rows in zip(examples, answers, written, strict=False):
        for row in rows:
            labelled = [[typed[name][word] for word in row.get(name, ())] for name in choices.fields]
            values: list[Sequence[str | None]] = [some if some else (None,) for some in labelled]
            observe(example, values, 1.0)
            observe(answer, values, 1.0)

    labels = {}
    for place, name in enumerate(choices.fields):
        seen = Counter(label for example in examples for label in dict.fromkeys(t[place] for t in example) if label)
        wanted, reason = set(merges[name].values()), "are not in the vocabulary file"
        if not (name in choices.wording and choices.wording[name].closed):
            old = seen.keys() & choices.known.get(name, ())
            new = [label for label, _ in seen.most_common() if label not in old]
            wanted |= {*old, *new[: choices.max_labels], *typed[name].values()}
            reason = f"are not among the {choices.max_labels:,} commonest"
        labels[name] = Counter({label: count for label, count in seen.most_common() if label in wanted})
        if rare := seen - labels[name]:
            dropped[name, reason] = rare
        # Dropped last, so that no rarer word, which nobody has read, takes the place of one.
        own = {label.lower(): label for label in labels[name]}
        for word in sorted(choices.drop.get(name, ())):
            if label := next((own.pop(form) for form in spellings(name, word) if form in own), None):
                dropped[name, "you dropped"][label] = labels[name].pop(label)
    known = [{EMPTY, *labels[name]} for name in choices.fields]
    examples = [_within(example, answer, known) for example, answer in zip(examples, answers, strict=True)]
    answers = [_within(answer, answer, known) for answer in answers]
    return Vocabulary(labels, examples, dict(dropped), answers)


def _typed_labels(
    name: str, written: Sequence[Sequence[Mapping[str, Sequence[str]]]], merges: Mapping[str, str], used: set[Any]
) -> dict[str, str]:
    """The label for each word that the user typed: one in use if it is a form of that, else its commonest spelling."""
    counts = Counter(word for rows in written for row in rows for word in row.get(name, ()) if word)
    labels = {label.lower(): label for label in used if label} | dict(merges)
    found = {EMPTY: EMPTY}
    for word, _ in counts.most_common():
        forms = list(spellings(name, word))[: None if name in CAPTION_FIELDS else 1]
        found[word] = next((labels[form] for form in forms if form in labels), None) or labels.setdefault(
            forms[0], word
        )
    return found


def _within(example: Example, answer: Example, known: list[set[str]]) -> Example:
    """The tuples that still say something. That a field is empty says something only in an answer."""
    kept: Example = defaultdict(float)
    for labels, weight in example.items():
        blanked = tuple(label if label in classes else None for label, classes in zip(labels, known, strict=True))
        if any(blanked) or (EMPTY in blanked and labels in answer):
            kept[blanked] += weight
    return dict(kept)
