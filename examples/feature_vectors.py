"""For an ML engineer: the two estimators, on scikit-learn's handwritten digits.

    python examples/feature_vectors.py

It needs only the base install.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from tuplet import CandidateRanker, ChainCRF

random = np.random.default_rng(0)
pixels, digits = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(pixels / 16, digits, random_state=0)


def smudged_hours(X, y, count):
    """Hours from 00 to 23 as pairs of noisy digits: a matrix of features for each digit, and the (count, 2) labels."""
    hours = random.integers(24, size=count)
    labels = np.column_stack([hours // 10, hours % 10])
    features = []
    for column in labels.T:
        rows = [random.choice(np.flatnonzero(y == digit)) for digit in column]
        features.append(X[rows] + random.normal(0, 0.6, (count, X.shape[1])))
    return features, labels


def read_tuples():
    """A chain CRF also learns which labels go together: after a 2 comes no digit above 3."""
    train, Y_train = smudged_hours(X_train, y_train, 5000)
    test, Y_test = smudged_hours(X_test, y_test, 2000)
    together = ChainCRF().fit(train, Y_train).predict(test)

    classifiers = [LogisticRegression(max_iter=1000).fit(train[field], Y_train[:, field]) for field in range(2)]
    apart = np.column_stack([classifiers[field].predict(test[field]) for field in range(2)])

    print(f"Hours read right by ChainCRF:               {(together == Y_test).all(axis=1).mean():.1%}")
    print(f"Hours read right by a classifier per digit: {(apart == Y_test).all(axis=1).mean():.1%}")


def learn_from_candidates():
    """Each training row comes with about four candidate labels, and nothing says which is the right one."""
    candidates = random.random((len(y_train), 10)) < 1 / 3
    candidates[np.arange(len(y_train)), y_train] = True
    ranker = CandidateRanker().fit(X_train, candidates)

    rows, labels = np.nonzero(candidates)
    on_every_candidate = LogisticRegression(max_iter=1000).fit(X_train[rows], labels)

    print(f"Digits read right by CandidateRanker:                {(ranker.predict(X_test) == y_test).mean():.1%}")
    print(f"Digits read right by a classifier of all candidates: {on_every_candidate.score(X_test, y_test):.1%}")


read_tuples()
learn_from_candidates()
