"""`CandidateRanker` beside PRODEN (Lv and others 2020), by five-fold accuracy."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.special import softmax
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from benchmarks.common import Score, cells, data, size
from tuplet import CandidateRanker


def proden(X, S, test, standardised, rate, decay):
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


def partial_labels():
    rows = []
    for title, name in (("Lost", "lost"), ("MSRCv2", "msrc-v2")):
        file = loadmat(data(f"partial-labels/{name}.mat"))
        X, kept = file["data"][:: size(1, 8)], slice(None, None, size(1, 8))
        S, gold = (sparse.csr_array(file[key].T).toarray()[kept] > 0 for key in ("partial_target", "target"))

        def accuracy(system, *setting, X=X, S=S, gold=gold):
            right = np.zeros(len(X))
            for train, test in KFold(5, shuffle=True, random_state=0).split(X):
                right[test] = gold[test, system(X[train], S[train], X[test], *setting)]
            return Score.ratio(right)

        ours = accuracy(lambda X, S, test: CandidateRanker().fit(X, S).predict(test))
        grid = list(product((False, True), (1e-2, 1e-1, 1, 3), (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)))[: size(None, 1)]
        tried = {setting: accuracy(proden, *setting) for setting in grid}
        best = max(tried, key=lambda setting: tried[setting].value)
        scores = {
            "`CandidateRanker()`": ours,
            "PRODEN, its best with gold": tried[best],
            "Tuplet's lead": ours - tried[best],
        }
        setting = f"{'standardised' if best[0] else 'raw'}, rate {best[1]}, decay {best[2]}"
        rows.append({"Data": title} | cells(scores) | {"PRODEN's setting": setting})
    return {"partial labels": rows}
