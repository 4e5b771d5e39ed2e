"""Tuples that say only what is likely true, and leave the other fields empty.

A tuple's probability is the chance that all its labels apply together: the product of their own chances, and of the
*lift*, up to 1, of each neighbouring pair. So a man and a dog can both be likely, while the dog does not throw.
The best tuple always names the photo's subject. Any other label must earn its place with a factor above LIKELY.

There are three steps, and the first two work on all n photos at once:

1. Each field offers a photo a few *options*: up to _OPTIONS labels, and last, no label.
2. A beam search along the chain combines one option of each field into a *candidate* tuple.
3. Of a photo's candidates, those that add something are kept.

Fields are in the chain's order, and t is a field's place in it.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.chain import Chain
from tuplet.photos.fields import Field
from tuplet.photos.labelling import ScoredTuple, Shortlist, rounded
from tuplet.text import lexicon

LIKELY = 0.53
_SPECIFIC = 0.4  # of a label's share, which one of its kinds must hold to be named in its place
_WORTH_LISTING = 0.25  # the least probability of a tuple after the best
_OPTIONS = 3  # labels of each field that a tuple may take
_EMPTY_OPTION = _OPTIONS  # the column after those, which leaves the field empty
_BEAM = (_OPTIONS + 1) ** 3  # which holds every tuple of three fields
_NO_LABEL = -1
_LEAST_CHANCE, _LEAST_LIFT = 1e-12, 1e-9  # so that the subject, or a given label, never becomes impossible
_SUBJECT_BONUS = 1e30  # to its merit, which outweighs any probability

_Candidate: TypeAlias = tuple[tuple[str | None, ...], float]  # a label for each field, and their probability


class _Options(NamedTuple):
    """What one field offers each photo. Both have the shape (n, _OPTIONS + 1)."""

    places: Ints  # in `Field.labels`, or _NO_LABEL
    chances: Floats  # 0 where a photo lacks the option


class _Beam(NamedTuple):
    """Each photo's best combinations of options, by falling merit."""

    choices: Ints  # (n, beam, fields): each field's option
    probabilities: Floats  # (n, beam)


def likely_tuples(
    fields: Sequence[Field],
    chain: Chain,
    marginals: Sequence[Floats],
    shortlists: Sequence[Shortlist],
    k: int,
    given: Collection[int] = (),
) -> list[list[ScoredTuple]]:
    """Each photo's best tuple, and up to k − 1 others, the likelier first.

    The fields at the places `given` are fixed, and so never empty.
    """
    subject = _subject_field(fields)
    options = []
    classes = []
    for t, (field, shortlist) in enumerate(zip(fields, shortlists, strict=True)):
        options.append(_options(field, shortlist, is_subject=t == subject, is_given=t in given))
        class_by_place = np.append(field.first_classes, 0)  # _NO_LABEL reads the last, which is the empty class
        classes.append(class_by_place[options[t].places])

    beam = _beam_search(options, chain.lifts(classes, marginals), subject)

    names = [field.name for field in fields]
    is_locative_given = any(names[t] == "locative" for t in given)
    candidates_by_photo = _candidates(fields, options, beam, subject)
    return [_chosen(names, candidates, k, is_locative_given) for candidates in candidates_by_photo]


def _subject_field(fields: Sequence[Field]) -> int:
    """The place of the field that names the subject: the actor, or else the first with labels. Failing that, −1."""
    with_labels = [t for t, field in enumerate(fields) if field.labels]
    for t in with_labels:
        if fields[t].name == "actor":
            return t
    return with_labels[0] if with_labels else -1


def _options(field: Field, shortlist: Shortlist, is_subject: bool, is_given: bool) -> _Options:
    """The first few likely labels of the shortlist. In the subject's field, option 0 is the subject."""
    n, m = shortlist.places.shape
    is_option = shortlist.chances >= (_LEAST_CHANCE if is_given else LIKELY)
    ranks = np.tile(np.arange(m), (n, 1))
    if is_subject:
        rows = np.arange(n)
        is_kind = field.counts_as(shortlist.places[:, :, None], shortlist.places[:, None, :])
        subjects = _subjects(shortlist.shares, is_kind)
        # Beside a macaw, "bird" is the same subject again.
        repeats_subject = is_kind[rows, subjects] | is_kind[rows, :, subjects]
        is_option &= ~repeats_subject
        is_option[rows, subjects] = True
        ranks[rows, subjects] = -1
    ranks[~is_option] = m
    best = np.argsort(ranks, axis=1)[:, :_OPTIONS]

    is_taken = np.take_along_axis(is_option, best, axis=1)
    best_places = np.take_along_axis(shortlist.places, best, axis=1)
    best_chances = np.take_along_axis(shortlist.chances, best, axis=1).clip(_LEAST_CHANCE)
    places = np.full((n, _OPTIONS + 1), _NO_LABEL)
    chances = np.zeros((n, _OPTIONS + 1))
    width = best.shape[1]  # less than _OPTIONS in a field with few labels
    places[:, :width] = np.where(is_taken, best_places, _NO_LABEL)
    chances[:, :width] = np.where(is_taken, best_chances, 0)
    if not (is_subject or is_given):
        chances[:, _EMPTY_OPTION] = 1
    return _Options(places, chances)


def _subjects(shares: Floats, is_kind: Mask) -> Ints:
    """Each photo's subject, as a column of its shortlist.

    That is the label with the largest share, such as "bird". But a kind of it that holds enough of that share, such as
    "macaw", is named instead. `is_kind[row, i, j]` says whether the row's label i counts as its label j.
    """
    rows = np.arange(len(shares))
    largest = shares.argmax(axis=1)
    is_large_enough = shares >= _SPECIFIC * shares[rows, largest, None]
    qualifies = is_kind[rows, :, largest] & is_large_enough
    qualifying_kinds = (is_kind & qualifies[:, :, None]).sum(axis=1)  # of each label, itself included
    is_narrowest = qualifies & (qualifying_kinds <= 1)
    return np.where(is_narrowest, shares, -1).argmax(axis=1)


def _beam_search(options: Sequence[_Options], lifts: Sequence[Floats], subject: int) -> _Beam:
    """Extend each photo's combinations by one field at a time, and keep those of most merit.

    Merit is probability, but with a factor of LIKELY for an empty field, so that a label must beat that to be named.
    It also puts the subject's tuples first. `lifts[t]` is (n, options of t, options of t + 1).
    """
    n = len(options[0].chances)
    rows = np.arange(n)[:, None]
    choices = np.zeros((n, 1, 0), np.intp)
    probabilities = np.ones((n, 1))
    merits = np.ones((n, 1))
    for t, (_, chances) in enumerate(options):
        factors = np.repeat(chances[:, None, :], choices.shape[1], axis=1)  # (n, beam, options)
        if t > 0:
            previous = choices[:, :, -1]
            lift = lifts[t - 1][rows, previous].clip(_LEAST_LIFT, 1)
            lift[previous == _EMPTY_OPTION] = 1  # an empty field has no bearing on its neighbour
            lift[:, :, _EMPTY_OPTION] = 1
            factors *= lift
        merits = (merits[:, :, None] * factors * _bonuses(t == subject)).reshape(n, -1)
        probabilities = (probabilities[:, :, None] * factors).reshape(n, -1)

        best = np.argsort(-merits, axis=1, kind="stable")[:, :_BEAM]
        extended, option = np.divmod(best, _OPTIONS + 1)
        choices = np.concatenate([choices[rows, extended], option[:, :, None]], axis=2)
        probabilities = probabilities[rows, best]
        merits = merits[rows, best]
    return _Beam(choices, probabilities)


def _bonuses(is_subject: bool) -> Floats:
    """For each option of a field, the factor that counts towards merit but not towards probability."""
    bonuses = np.ones(_OPTIONS + 1)
    if is_subject:
        bonuses[0] = _SUBJECT_BONUS
    else:
        bonuses[_EMPTY_OPTION] = LIKELY
    return bonuses


def _candidates(
    fields: Sequence[Field], options: Sequence[_Options], beam: _Beam, subject: int
) -> list[list[_Candidate]]:
    """For each photo, the combinations that could be listed, with their labels spelt out."""
    names_subject = beam.choices[:, :, subject] == 0
    could_be_listed = (beam.probabilities > 0) & (names_subject | (beam.probabilities >= _WORTH_LISTING))
    rows, ranks = np.nonzero(could_be_listed)

    columns = []
    for t, field in enumerate(fields):
        labels = field.labels
        places = options[t].places[rows, beam.choices[rows, ranks, t]]
        columns.append([None if place == _NO_LABEL else labels[place] for place in places.tolist()])
    tuples = zip(*columns, strict=True)
    candidates = list(zip(tuples, rounded(beam.probabilities[rows, ranks]), strict=True))

    bounds = np.searchsorted(rows, np.arange(len(could_be_listed) + 1)).tolist()
    return [candidates[start:end] for start, end in pairwise(bounds)]


def _chosen(names: list[str], candidates: list[_Candidate], k: int, is_locative_given: bool) -> list[ScoredTuple]:
    """A photo's first candidate, and then those that are less likely than it, likely enough, and say something new."""
    tuples: list[ScoredTuple] = []
    for candidate_labels, probability in candidates:
        if tuples and not _WORTH_LISTING <= probability <= tuples[0]["probability"]:
            continue
        labels = dict(zip(names, candidate_labels, strict=True))
        if _locative_repeats_actor(labels):
            if not is_locative_given:
                continue
            labels["actor"] = None  # the locative must stay, so it is the actor that goes
        filled = {(name, label) for name, label in labels.items() if label}
        if any(filled <= earlier["labels"].items() for earlier in tuples):
            continue
        tuples.append({"labels": labels, "probability": probability})
        if len(tuples) == k:
            break
    return sorted(tuples, key=itemgetter("probability"), reverse=True)


def _locative_repeats_actor(labels: Mapping[str, str | None]) -> bool:
    """A mountain is not at a mountain, nor an ice rink at a rink."""
    actor = labels.get("actor")
    locative = labels.get("locative")
    if actor is None or locative is None:
        return False
    return actor.split()[-1] == locative.split()[-1] or locative in lexicon.SYNONYMS.get(actor, ())
