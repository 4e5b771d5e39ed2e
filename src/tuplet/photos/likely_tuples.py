"""Tuples that say only what is likely true, and leave the other fields empty.

A tuple's probability is the chance that all its labels apply together: the product of their own chances, and of the
*lift*, up to 1, of each neighbouring pair. So a man and a dog can both be likely, while the dog does not throw.
The best tuple always names the photo's subject. Any other label must earn its place with a factor above LIKELY.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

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
_BEAM = (_OPTIONS + 1) ** 3  # which holds every tuple of three fields
_NONE = -1


def likely_tuples(
    fields: Sequence[Field],
    chain: Chain,
    marginals: Sequence[Floats],
    shortlists: Sequence[Shortlist],
    k: int,
    given: Collection[int] = (),
) -> list[list[ScoredTuple]]:
    """Each row's best tuple, and up to k − 1 others, the likelier first. All is in the chain's order.

    The fields at the places `given` are fixed, and so never empty.
    """
    subject = _subject_field(fields)
    options = [
        _options(field, shortlist, is_subject=t == subject, is_given=t in given)
        for t, (field, shortlist) in enumerate(zip(fields, shortlists, strict=True))
    ]
    places, chances = zip(*options, strict=True)
    for t, chance in enumerate(chances):
        chance[:, _OPTIONS] = t != subject and t not in given
    classes = [np.append(field.first_classes, 0)[some] for field, some in zip(fields, places, strict=True)]
    choices, probabilities = _combined(chances, chain.lifts(classes, marginals), subject)
    is_possible = probabilities > 0
    is_of_subject = choices[:, :, subject] == 0
    rows, ranks = np.nonzero(is_possible & (is_of_subject | (probabilities >= _WORTH_LISTING)))
    columns = [
        _labels(field, some[rows, choices[rows, ranks, t]])
        for t, (field, some) in enumerate(zip(fields, places, strict=True))
    ]
    candidates = list(zip(zip(*columns, strict=True), rounded(probabilities[rows, ranks]), strict=True))
    names, ends = [field.name for field in fields], np.searchsorted(rows, np.arange(len(chain) + 1)).tolist()
    is_placed = any(fields[t].name == "locative" for t in given)
    return [_chosen(names, candidates[start:end], k, is_placed) for start, end in pairwise(ends)]


def _labels(field: Field, places: Ints) -> list[str | None]:
    labels = field.labels
    return [None if place == _NONE else labels[place] for place in places.tolist()]


def _subject_field(fields: Sequence[Field]) -> int:
    """The actor's, or else the first that has labels."""
    labelled = [t for t, field in enumerate(fields) if field.labels]
    return min(labelled, key=lambda t: fields[t].name != "actor", default=_NONE)


def _options(field: Field, shortlist: Shortlist, is_subject: bool, is_given: bool) -> tuple[Ints, Floats]:
    """The labels that a tuple may take, and their chances, (n, _OPTIONS + 1). The last is for no label.

    An option that a photo does not have is _NONE, with no chance.
    """
    places = np.full((len(shortlist.places), _OPTIONS + 1), _NONE)
    chances = np.zeros(places.shape)
    is_option = shortlist.chances >= (1e-12 if is_given else LIKELY)
    order = np.tile(np.arange(is_option.shape[1]), (len(places), 1))
    if is_subject:
        is_kind = field.counts_as(shortlist.places[:, :, None], shortlist.places[:, None, :])
        rows, subjects = np.arange(len(places)), _subjects(shortlist.shares, is_kind)
        is_option &= ~(is_kind[rows, subjects] | is_kind[rows, :, subjects])
        is_option[rows, subjects] = True
        order[rows, subjects] = -1
    best = np.argsort(np.where(is_option, order, order.shape[1]), axis=1)[:, :_OPTIONS]
    taken = np.take_along_axis(is_option, best, axis=1)
    places[:, : best.shape[1]] = np.where(taken, np.take_along_axis(shortlist.places, best, axis=1), _NONE)
    chances[:, : best.shape[1]] = taken * np.take_along_axis(shortlist.chances, best, axis=1).clip(1e-12)
    return places, chances


def _subjects(shares: Floats, is_kind: Mask) -> Ints:
    """The label with the largest share, or its narrowest kind that has enough of that: a bird, or surely a macaw.

    `is_kind[row, i, j]` says whether the row's label i counts as its label j.
    """
    rows, largest = np.arange(len(shares)), shares.argmax(axis=1)
    fitting = is_kind[rows, :, largest] & (shares >= _SPECIFIC * shares[rows, largest, None])
    has_fitting_kind = (is_kind & fitting[:, :, None]).sum(axis=1) > 1  # besides itself
    return np.where(fitting & ~has_fitting_kind, shares, -1).argmax(axis=1)


def _combined(chances: Sequence[Floats], lifts: Sequence[Floats], subject: int) -> tuple[Ints, Floats]:
    """Each row's combinations of options, (n, beam, fields), and their probabilities, by falling merit.

    Merit is probability, but with a factor of LIKELY for an empty field. It also puts the subject's tuples first.
    """
    n = len(chances[0])
    rows = np.arange(n)[:, None]
    choices, probabilities, merits = np.zeros((n, 1, 0), np.intp), np.ones((n, 1)), np.ones((n, 1))
    for t, chance in enumerate(chances):
        factors = np.repeat(chance[:, None, :], choices.shape[1], axis=1)
        if t:
            before = choices[:, :, -1]
            factors *= np.where(before[:, :, None] == _OPTIONS, 1, lifts[t - 1][rows, before].clip(1e-9, 1))
        factors[:, :, _OPTIONS] = chance[:, _OPTIONS, None]
        bonus = [1e30, *[1] * _OPTIONS] if t == subject else [*[1] * _OPTIONS, LIKELY]
        merits = (merits[:, :, None] * factors * bonus).reshape(n, -1)
        probabilities = (probabilities[:, :, None] * factors).reshape(n, -1)
        best = np.argsort(-merits, axis=1, kind="stable")[:, :_BEAM]
        earlier, option = np.divmod(best, _OPTIONS + 1)
        choices = np.concatenate([choices[rows, earlier], option[:, :, None]], axis=2)
        probabilities, merits = probabilities[rows, best], merits[rows, best]
    return choices, probabilities


def _chosen(
    names: list[str], candidates: list[tuple[tuple[str | None, ...], float]], k: int, is_placed: bool
) -> list[ScoredTuple]:
    """The first tuple, then those that are less likely than it, but likely enough, and say something new."""
    tuples: list[ScoredTuple] = []
    most = 1.0
    for written, probability in candidates:
        if tuples and not _WORTH_LISTING <= probability <= most:
            continue
        labels = dict(zip(names, written, strict=True))
        if is_placed and _is_redundant(labels):  # the place was given, so it is the actor that goes
            labels["actor"] = None
        said = {pair for pair in labels.items() if pair[1]}
        if _is_redundant(labels) or any(said <= earlier["labels"].items() for earlier in tuples):
            continue
        most = most if tuples else probability
        tuples.append({"labels": labels, "probability": probability})
        if len(tuples) == k:
            break
    return sorted(tuples, key=itemgetter("probability"), reverse=True)


def _is_redundant(labels: Mapping[str, str | None]) -> bool:
    """Whether the place only says the actor again: a mountain is not at a mountain, nor an ice rink at a rink."""
    actor, place = labels.get("actor"), labels.get("locative")
    if actor is None or place is None:
        return False
    return actor.split()[-1] == place.split()[-1] or place in lexicon.SYNONYMS.get(actor, ())
