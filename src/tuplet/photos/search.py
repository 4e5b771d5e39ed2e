"""The chance that a photo shows what a query asks for.

The marginal P(actor = dog, locative = beach | photo) is a share of all that could be said of the photo, so a man
beside the dog would halve it. It is the product of each label's own marginal and of their *lift*, which says whether
they belong to one tuple. Each marginal is replaced by its calibrated chance, in which labels do not compete, and
the lift, up to 1, is kept.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.chain import Chain
from tuplet.photos.calibration import calibrated
from tuplet.photos.model import PhotoModel, rounded
from tuplet.photos.wording import known

_IF_UNCERTAIN = 0.1  # what is left of the chance that someone does something in a screenshot or a bare landscape


class Match(TypedDict):
    image: str
    probability: float


def chances(model: PhotoModel, query: Mapping[str, Sequence[str]], vectors: Floats, least: float = 0) -> Floats:
    """For each unit vector, the chance that all of the query's labels apply. One under `least` may be misstated."""
    found, (rows, chain) = np.zeros(len(vectors)), _hopeful(model, query, vectors, least)
    found[rows] = _by_labels(model, query, chain)
    if query.keys() - {"locative"}:
        rows = np.flatnonzero(found >= least)
        found[rows[model.emptiness(vectors[rows]) > model.most_emptiness]] *= _IF_UNCERTAIN
    return found


def _by_labels(model: PhotoModel, query: Mapping[str, Sequence[str]], chain: Chain) -> Floats:
    log_partition, marginals, _ = chain.expectations(np.ones(len(chain)), pairs=False)
    found, log_lift, asked = np.ones(len(chain)), -log_partition, {}
    for name, words in query.items():
        field, t = model.fields[name], model.place(name)
        groups = {tuple(field.group(known(field, word))) for word in words}
        shares = np.array([marginals[t][:, group].sum(axis=1, dtype=float) for group in groups])
        found *= calibrated(shares, *field.calibration).prod(axis=0)
        log_lift -= np.log(shares.sum(axis=0) + 1e-300)
        asked[t] = np.concatenate(list(groups))
    if len(asked) > 1:
        found *= np.exp(np.minimum(log_lift + chain.narrowed(asked).log_partition(), 0))
    return found


def _hopeful(
    model: PhotoModel, query: Mapping[str, Sequence[str]], vectors: Floats, least: float
) -> tuple[Ints, Chain]:
    """The rows whose chance may reach `least`, and their distributions. Most fall at the first field's scores."""
    rows, most, potentials = np.arange(len(vectors)), np.ones(len(vectors)), model.potentials
    unary: dict[int, Floats] = {}
    for name, words in query.items() if least else ():
        t = model.place(name)
        unary[t] = potentials.unary(t, vectors)
        most *= ceilings(model, name, words[0], unary[t])
        if (kept := most >= least).sum() < 0.8 * len(rows):  # else copying costs more than it saves
            rows, vectors, most, unary = rows[kept], vectors[kept], most[kept], {t: u[kept] for t, u in unary.items()}
    scores = [unary[t] if t in unary else potentials.unary(t, vectors) for t in range(len(model.fields))]
    return rows, Chain(scores, potentials.pairwise)


def ceilings(model: PhotoModel, name: str, word: str, unary: Floats) -> Floats:
    """A bound on one label's chance, from its own field's scores alone.

    Putting label j in the place of l changes any tuple's score by at least u_j − u_l − D_j, where D_j is the most that
    the links can favour l over j. So P(l) ≤ exp(u_l − u_j + D_j), for every j.
    """
    field, t, potentials = model.fields[name], model.place(name), model.potentials
    links = [*potentials.pairwise[max(t - 1, 0) : t], *(table.T for table in potentials.pairwise[t : t + 1])]
    share = np.zeros(len(unary))
    for label in field.group(known(field, word)):
        favour = sum((table[:, [label]] - table).max(axis=0) for table in links)
        share += np.exp(unary[:, label] - (unary - favour).max(axis=1))
    return calibrated(share, *field.calibration)


def best_matches(
    model: PhotoModel, query: Mapping[str, Sequence[str]], batches: Iterable[tuple[list[str], Floats]], k: int
) -> list[Match]:
    """The k likeliest of all the batches' photos. Of equals, the earlier comes first."""
    names: list[str] = []
    best = np.zeros(0)
    for more, vectors in batches:
        names, best = names + more, np.append(best, chances(model, query, vectors, best[-1] if len(best) == k else 0))
        order = np.argsort(-best, kind="stable")[:k]
        names, best = [names[row] for row in order.tolist()], best[order]
    return [Match(image=name, probability=rounded(chance)) for name, chance in zip(names, best.tolist(), strict=True)]
