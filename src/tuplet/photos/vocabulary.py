"""Choose each field's labels from the captions' tuples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from tuplet.captions.decoding import CaptionTuple
from tuplet.photos.fields import EMPTY, FIELDS
from tuplet.text import lexicon

Labels = tuple[str | None, ...]  # in the order of FIELDS; None is unknown
Example = dict[Labels, float]  # one photo's tuples, and their weights

_USELESS: dict[str, dict[str, Collection[str]]] = {
    "predicate": {"say nothing": {"be", "have", "see", "show", "picture"}},
    "actor": {"say nothing": lexicon.VAGUE},
    "locative": {
        "say nothing": lexicon.VAGUE | lexicon.BEARINGS,
        "are not places": lexicon.WORN | lexicon.BODY | lexicon.COLOURS | lexicon.PEOPLE - {"crowd"},
    },
}


@dataclass
class Vocabulary:
    labels: dict[str, Counter[str]]  # by field: each label's number of photos, commonest first
    examples: list[Example]  # by photo
    dropped: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)  # by field and reason

    def classes(self, name: str) -> list[str]:
        return [EMPTY, *self.labels[name]]


def build_vocabulary(
    photos: Sequence[Sequence[CaptionTuple]], max_labels: int, exclude: Mapping[str, Collection[str]]
) -> Vocabulary:
    """Keep each field's commonest labels. A rarer or excluded one becomes unknown, and a useless one empty."""
    dropped: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def values(written: CaptionTuple, name: str) -> Sequence[str | None]:
        stated = {
            "predicate": [written["predicate"] or EMPTY],
            "actor": written["actor"],
            "locative": written["locative"],
        }
        kept = []
        for word in filter(None, stated[name]):
            if reason := next((reason for reason, words in _USELESS[name].items() if word in words), None):
                dropped[name, reason][word] += 1
            else:
                kept.append(word)
        # Something did it: a caption that gives only a name or a pronoun leaves the actor unknown.
        return kept or [None if name == "actor" else EMPTY]

    examples: list[Example] = []
    for tuples in photos:
        examples.append(defaultdict(float))
        for written in tuples:
            # One statement is one observation, however many actors and places it lists.
            combinations = list(product(*(values(written, name) for name in FIELDS)))
            for combination in combinations:
                examples[-1][combination] += written["probability"] / len(combinations)

    labels = {}
    for place, name in enumerate(FIELDS):
        seen = Counter(label for example in examples for label in dict.fromkeys(t[place] for t in example) if label)
        labels[name] = Counter(dict(seen.most_common(max_labels)))
        if rare := seen - labels[name]:
            dropped[name, f"are not among the {max_labels:,} commonest"] = rare
        # Excluded last, so that no rarer word, which nobody has read, takes the place of one.
        for label in sorted(labels[name].keys() & exclude.get(name, ())):
            dropped[name, "were excluded"][label] = labels[name].pop(label)
    known = [{EMPTY, *labels[name]} for name in FIELDS]
    return Vocabulary(labels, [_within(example, known) for example in examples], dict(dropped))


def _within(example: Example, known: list[set[str]]) -> Example:
    kept: Example = defaultdict(float)
    for labels, weight in example.items():
        blanked = tuple(label if label in classes else None for label, classes in zip(labels, known, strict=True))
        if any(blanked):
            kept[blanked] += weight
    return dict(kept)
