"""Choose each field's labels from the captions' tuples and the user's own, and make an example of each photo.

A field is *empty* (EMPTY) when a tuple names nothing for it, which is a label like any other. It is *unknown* (None)
when its word is not among the labels, and the fit then sums over it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeAlias

from tuplet.captions.decoding import CaptionTuple, words_in
from tuplet.photos.fields import CAPTION_FIELDS, EMPTY, FIELDS, spellings
from tuplet.photos.wording import Wording
from tuplet.text import lexicon

Labels: TypeAlias = tuple[str | None, ...]  # one tuple, in the order of the fields
Example: TypeAlias = dict[Labels, float]  # one photo's tuples, and their weights
UserTuples: TypeAlias = Sequence[Mapping[str, Sequence[str]]]  # one photo's, each with its words by field
Dropped: TypeAlias = dict[tuple[str, str], Counter[str]]  # by field and reason, how often each word was dropped

# By field, the words of captions that never become labels. A reason completes the report's "words that ...".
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
    """Each field's labels, and the photos' tuples in those labels."""

    labels: dict[str, Counter[str]]  # by field: each label's number of photos, commonest first
    examples: list[Example]  # by photo
    dropped: Dropped = field(default_factory=dict)
    answers: list[Example] = field(default_factory=list)  # by photo, the part of its example that the user wrote

    def classes(self, name: str) -> list[str]:
        """A field's labels, after the empty one."""
        return [EMPTY, *self.labels[name]]

    def answered(self, name: str) -> list[str]:
        """The labels of a field that the user wrote."""
        place = list(self.labels).index(name)
        return list(count_photos(self.answers, place))

    def of_rows(self, rows: Sequence[int]) -> "Vocabulary":
        """The same labels, with only these photos."""
        return replace(self, examples=[self.examples[row] for row in rows], answers=[self.answers[row] for row in rows])


@dataclass(frozen=True)
class Choices:
    """What the user asks of the vocabulary. Each mapping is by field."""

    fields: Sequence[str] = FIELDS
    max_labels: int = 400  # how many of the captions' words a field adds
    drop: Mapping[str, Collection[str]] = field(default_factory=dict)
    wording: Mapping[str, Wording] = field(default_factory=dict)  # what the vocabulary file says
    known: Mapping[str, Collection[str]] = field(default_factory=dict)  # a starting model's words, outside max_labels

    def is_closed(self, name: str) -> bool:
        """Whether the vocabulary file lists all of a field's words."""
        return name in self.wording and self.wording[name].closed

    def merges(self, name: str) -> dict[str, str]:
        """The label that each word of the vocabulary file counts as, by every spelling of the word."""
        if name not in self.wording:
            return {}
        labels = self.wording[name].labels
        by_spelling = {form: label for word, label in labels.items() for form in spellings(name, word)}
        return by_spelling | labels


def build_vocabulary(
    captions: Sequence[Sequence[CaptionTuple]], choices: Choices, written: Sequence[UserTuples] = ()
) -> Vocabulary:
    """The vocabulary of photos whose captions gave these tuples, and for which the user has `written` those.

    Each field keeps its commonest labels, and all the user's. Any other becomes unknown, and a useless one empty.
    """
    dropped: Dropped = defaultdict(Counter)
    fields = [_FieldWords(name, choices, dropped) for name in choices.fields]

    examples: list[Example] = [defaultdict(float) for _ in captions]
    for example, tuples in zip(examples, captions, strict=True):
        for extracted in tuples:
            _observe(example, [words.extracted_labels(extracted) for words in fields], extracted["probability"])

    for place, words in enumerate(fields):
        words.match_typed_words(written, count_photos(examples, place))
    answers: list[Example] = [defaultdict(float) for _ in captions]
    for example, answer, rows in zip(examples, answers, written, strict=False):
        for row in rows:
            typed = [words.typed_labels(row) for words in fields]
            _observe(example, typed, 1.0)
            _observe(answer, typed, 1.0)

    labels = {words.name: words.choose(count_photos(examples, place)) for place, words in enumerate(fields)}
    classes = [{EMPTY, *labels[name]} for name in choices.fields]
    examples = [_within(classes, example, answer) for example, answer in zip(examples, answers, strict=True)]
    answers = [_within(classes, answer, answer) for answer in answers]
    return Vocabulary(labels, examples, dict(dropped), answers)


def count_photos(examples: Iterable[Example], place: int) -> Counter[str]:
    """How many of the examples have each label in the field at `place`, in order of first use."""
    counts: Counter[str] = Counter()
    for example in examples:
        for label in dict.fromkeys(labels[place] for labels in example):
            if label:
                counts[label] += 1
    return counts


class _FieldWords:
    """Turns one field's words into labels, and counts in `dropped` those that it leaves out."""

    def __init__(self, name: str, choices: Choices, dropped: Dropped) -> None:
        self.name = name
        self._choices = choices
        self._dropped = dropped
        self._merges = choices.merges(name)
        self._known = choices.known.get(name, ())
        self._typed = {EMPTY: EMPTY}  # the label of each word that the user typed

    def extracted_labels(self, extracted: CaptionTuple) -> Sequence[str | None]:
        """The field's labels in a caption's tuple. There is always one at least."""
        if self.name not in CAPTION_FIELDS:
            return [None]
        labels = []
        for word in words_in(extracted, self.name):
            if word in self._merges:
                labels.append(self._merges[word])
            elif reason := self._why_useless(word):
                self._dropped[self.name, reason][word] += 1
            else:
                labels.append(word)
        if labels:
            return labels
        # Something did it: a caption that gives only a name or a pronoun leaves the actor unknown.
        return [None] if self.name == "actor" else [EMPTY]

    def match_typed_words(self, written: Sequence[UserTuples], in_captions: Collection[str]) -> None:
        """Give each word that the user typed a label: one in use if it is a form of that, else its usual spelling."""
        counts: Counter[str] = Counter()
        for rows in written:
            for row in rows:
                counts.update(word for word in row.get(self.name, ()) if word)
        in_use = {label.lower(): label for label in (*in_captions, *self._known)} | self._merges
        for word, _ in counts.most_common():
            lower_case, *lemmas = spellings(self.name, word)
            # In a field of the user's own, "Reading" may be a town, so only its case can vary.
            forms = [lower_case, *lemmas] if self.name in CAPTION_FIELDS else [lower_case]
            matches = [in_use[form] for form in forms if form in in_use]
            if matches:
                self._typed[word] = matches[0]
            else:
                self._typed[word] = in_use[lower_case] = word

    def typed_labels(self, row: Mapping[str, Sequence[str]]) -> Sequence[str | None]:
        """The field's labels in one of the user's tuples. There is always one at least."""
        words = row.get(self.name)
        return [self._typed[word] for word in words] if words else [None]

    def choose(self, photos: Counter[str]) -> Counter[str]:
        """The labels to keep, commonest first, given every word's number of photos."""
        wanted = set(self._merges.values())
        if self._choices.is_closed(self.name):
            reason = "are not in the vocabulary file"
        else:
            reason = f"are not among the {self._choices.max_labels:,} commonest"
            known = photos.keys() & self._known
            new = [label for label, _ in photos.most_common() if label not in known]
            wanted.update(known, new[: self._choices.max_labels], self._typed.values())
        labels = Counter({label: count for label, count in photos.most_common() if label in wanted})
        if left_out := photos - labels:
            self._dropped[self.name, reason] = left_out
        # These go last, so that no rarer word, which nobody has read, takes the place of one.
        self._remove_unwanted(labels)
        return labels

    def _remove_unwanted(self, labels: Counter[str]) -> None:
        """Remove the labels that the user asked to drop, in whatever inflection."""
        by_lower_case = {label.lower(): label for label in labels}
        for word in sorted(self._choices.drop.get(self.name, ())):
            for form in spellings(self.name, word):
                if form in by_lower_case:
                    label = by_lower_case.pop(form)
                    self._dropped[self.name, "you dropped"][label] = labels.pop(label)
                    break

    def _why_useless(self, word: str) -> str | None:
        for reason, words in USELESS[self.name].items():
            if word in words:
                return reason
        return None


def _observe(example: Example, labels_by_field: Sequence[Sequence[str | None]], weight: float) -> None:
    """Add a statement to an example. It is one observation, however many actors and places it lists."""
    combinations = list(product(*labels_by_field))
    for labels in combinations:
        example[labels] += weight / len(combinations)


def _within(classes: Sequence[Collection[str]], example: Example, answer: Example) -> Example:
    """The example with labels outside `classes` made unknown, less the tuples that then say nothing.

    That a field is empty says something only in the user's `answer`.
    """
    kept: Example = defaultdict(float)
    for labels, weight in example.items():
        blanked = tuple(label if label in known else None for label, known in zip(labels, classes, strict=True))
        if any(blanked) or (EMPTY in blanked and labels in answer):
            kept[blanked] += weight
    return dict(kept)
