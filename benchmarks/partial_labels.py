"""`CandidateRanker` beside PRODEN (Lv and others 2020), by five-fold accuracy."""

from functools import partial
from itertools import product

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.special import softmax
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from benchmarks.common import Score, cells, data, size
from tuplet import CandidateRanker


def proden(standardised, rate, decay, X, S, test):
    """A linear softmax by SGD with momentum. After each step, a row's targets are its beliefs in its candidates."""
    if standardised:
        X, test = map(StandardScaler().fit(X).transform, (X, test))
    X, test = (np.column_stack([rows, np.ones(len(rows))]) for rows in (X, test))
    weights, velocity = np.zeros((2, X.shape[1], S.shape[1]))
    targets, random = S / S.sum(axis=1, keepdims=True), np.random.default_rng(0)
    for _ in range(size(500, 3)):
        for rows in np.array_split(random.permutation(len(X)), 1 + len(X) // 256):
            gradient = X[rows].T @ (softmax(X[rows] @ weights, axis=1) - targets[rows]) / len(rows) + decay * weights
            velocity = 0.9 * velocity - rate * gradient
            weights += velocity
            targets[rows] = softmax(np.where(S[rows], X[rows] @ weights, -np.inf), axis=1)
    return (test @ weights).argmax(axis=1)


def candidate_ranker(X, S, test):
    return CandidateRanker().fit(X, S).predict(test)


def read_set(name):
    """Features, and masks of the candidates and of the right labels."""
    file = loadmat(data(f"partial-labels/{name}.mat"))
    rows = slice(None, None, size(1, 8))
    S, gold = (sparse.csr_array(file[key].T).toarray() > 0 for key in ("partial_target", "target"))
    return file["data"][rows], S[rows], gold[rows]


def accuracy(system, X, S, gold):
    right = np.zeros(len(X))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        right[test] = gold[test, system(X[train], S[train], X[test])]
    return Score.ratio(right)


def partial_labels():
    grid = list(product((False, True), (1e-2, 1e-1, 1, 3), (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)))[: size(None, 1)]
    rows = []
    for title, name in (("Lost", "lost"), ("MSRCv2", "msrc-v2")):
        data_set = read_set(name)
        ours = accuracy(candidate_ranker, *data_set)
        tried = {setting: accuracy(partial(proden, *setting), *data_set) for setting in grid}
        best = max(tried, key=lambda setting: tried[setting].value)
        standardised, rate, decay = best
        scores = {
            "`CandidateRanker()`": ours,
            "PRODEN, its best with gold": tried[best],
            "Tuplet's lead": ours - tried[best],
        }
        setting = f"{'standardised' if standardised else 'raw'}, rate {rate}, decay {decay}"
        rows.append({"Data": title} | cells(scores) | {"PRODEN's setting": setting})
    return {"partial labels": rows}
