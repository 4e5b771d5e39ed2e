"""The word mixture's M-step: each parameter from its expected counts.

Every estimate is shrunk toward a coarser one. So a word, a role or a class that has no counts still gets a fair value.
"""

from collections.abc import Collection, Hashable, Iterable

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints
from tuplet.records.mixture.inference import Counts
from tuplet.records.mixture.slots import COPY, LEARNT, NUMBER, REACH, RELATIONS, Role, Slots
from tuplet.records.numbering import Index

CandidateClass = tuple[str, tuple[str, ...]]  # a type, and the fields in which the candidate agrees with the majority

_PRIOR_MENTIONS = np.array([0.45, 0.45, 0.1])  # SILENT, ONCE, FREE
_CLOSENESS = 1 / (1 + np.abs(np.arange(-REACH, REACH + 1)))
# EXACT, NEAREST_TEN, UP_TO_FIVE, DOWN_TO_FIVE, and then each difference
_PRIOR_RELATIONS = np.concatenate([[0.5, 0.05, 0.06, 0.06], 0.33 * _CLOSENESS / _CLOSENESS.sum()])


def word_distributions(slots: Slots, cell_counts: Floats, totals: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """p(word | slot), as a probability by cell and a backoff by slot. `totals` are the counts of whole slots.

    A LEARNT slot is smoothed toward the background, and a NUMBER slot toward near numbers. A COPY slot ignores counts.
    """
    relation_priors = _PRIOR_RELATIONS[np.minimum(slots.cell_columns, RELATIONS - 1)]
    pseudo_counts = np.where(slots.cell_kinds == NUMBER, smoothing * relation_priors, 0)
    frequencies = (cell_counts + pseudo_counts) / (totals + smoothing)[slots.cell_slots]
    probabilities = np.where(slots.cell_kinds == COPY, slots.copy_probabilities, frequencies)
    backoffs = np.where(slots.kinds == LEARNT, smoothing / (totals + smoothing), 0)
    return np.append(probabilities, 0), backoffs


def role_weights(counts: Counts, roles: Collection[Role], first_weight: float) -> Floats:
    """(contexts, roles): credit over exposure. A role's *family* is the roles of all types with its field and kind.

    The prior of a weight is its family's weight in that context, times how far the role departs from its family.
    """
    new_roles = (0, 0), (0, len(roles) - counts.credits.shape[1])
    credits = np.pad(counts.credits, new_roles)
    exposures = np.pad(counts.exposures, new_roles)
    families, membership = _families((field, kind) for _, field, kind in roles)
    family_credits = credits @ membership
    family_exposures = exposures @ membership

    in_any_context = _shrunk_rate(family_credits.sum(axis=0), family_exposures.sum(axis=0), first_weight)
    family_weights = _shrunk_rate(family_credits, family_exposures, in_any_context)[:, families]
    departures = _shrunk_rate(credits.sum(axis=0), (exposures * family_weights).sum(axis=0), 1.0)
    return np.ascontiguousarray(_shrunk_rate(credits, exposures, family_weights * departures))


def pooled_mentions(counts: Counts, classes: Collection[CandidateClass], smoothing: float) -> Floats:
    """(classes, 3): how candidates are mentioned, pooled over the classes that differ only in their type."""
    class_counts = _mention_counts(counts, len(classes))
    families, membership = _families(agreeing_fields for _, agreeing_fields in classes)
    overall = _shrunk_distribution(class_counts.sum(axis=0), _PRIOR_MENTIONS, smoothing)
    return _shrunk_distribution(membership.T @ class_counts, overall, smoothing)[families]


def class_mentions(counts: Counts, classes: Collection[CandidateClass], smoothing: float) -> Floats:
    """(classes, 3): how the candidates of each class are mentioned, shrunk toward `pooled_mentions`."""
    pooled = pooled_mentions(counts, classes, smoothing)
    return _shrunk_distribution(_mention_counts(counts, len(classes)), pooled, smoothing)


def size_factors(counts: Counts) -> Floats:
    """How much commoner lines of each size are than independent records would make them."""
    return (counts.sizes + 0.1) / (counts.prior_sizes + 0.1)


def _mention_counts(counts: Counts, n_classes: int) -> Floats:
    """The counts of mentions, with zeros for the classes that are new."""
    return np.pad(counts.mentions, ((0, n_classes - len(counts.mentions)), (0, 0)))


def _families(keys: Iterable[Hashable]) -> tuple[Ints, sparse.csr_array]:
    """Equal keys make a family. Return each key's family as a number, and as a one-hot row of a matrix."""
    numbers = Index()
    families = np.array([numbers[key] for key in keys], dtype=np.int64)
    n = len(families)
    return families, sparse.csr_array((np.ones(n), (np.arange(n), families)), shape=(n, len(numbers)))


def _shrunk_rate(credit: Floats, exposure: Floats, prior: Floats | float) -> Floats:
    """A rate's posterior mean, under a gamma prior that is worth one word."""
    return (credit + 1) / (exposure + 1 / prior)


def _shrunk_distribution(counts: Floats, prior: Floats, smoothing: float) -> Floats:
    """A distribution's posterior mean over the last axis, under a Dirichlet prior that is worth `smoothing` counts."""
    return (counts + smoothing * prior) / (counts.sum(axis=-1, keepdims=True) + smoothing)
