"""The core's speed beside other libraries', on the same problem and threads, with the results checked equal."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import LinearSVC

from benchmarks.common import best_time, race, size
from benchmarks.texts import folds
from tuplet import CandidateRanker
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Likelihood, Tuples
from tuplet.core.potentials import Potentials
from tuplet.records.batch import make_batch
from tuplet.records.corpus import Corpus
from tuplet.records.profiling import infer_schema
from tuplet.records.ranker.model import RankerMethod
from tuplet.records.scenario import read_scenarios


def indicator_loss(X, tuples, sizes):
    return ChainLoss([X] * 3, [sparse.eye_array(n, format="csr", dtype=X.dtype) for n in sizes], tuples, [None] * 3)


def problem(rows):
    """Random features, a tuple a row, and parameters whose two links have one table, as the peers require."""
    random = np.random.default_rng(0)
    labels = size(400, 20)
    X = random.normal(size=(rows, size(768, 16))).astype(np.float32)
    Y = np.column_stack([random.permutation(rows) % labels for _ in range(3)])
    tuples = Tuples(np.arange(rows), Y, np.ones(rows))
    loss = indicator_loss(X, tuples, [labels] * 3)
    blocks = []
    for number, block in enumerate(loss.start()):  # three of weights, two of links, three of biases
        spread = 0.05 if number < 3 else 1
        blocks.append(random.normal(0, spread, block.shape).astype(np.float32))
    blocks[4] = blocks[3]
    return X, tuples, loss, blocks


def torch_crf(potentials):
    import torch
    from torchcrf import CRF

    crf = CRF(len(potentials.biases[0]), batch_first=True)
    crf.start_transitions.data[:] = crf.end_transitions.data[:] = 0
    crf.transitions.data[:] = torch.from_numpy(potentials.pairwise[0].copy())
    return crf


def gradient():
    X, tuples, loss, blocks = problem(size(6000, 100))
    potentials = loss.potentials(blocks)
    ours, (value, slopes) = best_time(lambda: loss(blocks), 20)

    runs = {batch: _torch_gradient(X, tuples, potentials, batch) for batch in (5, 10, 20, 50)}
    batch = min(runs, key=lambda batch: runs[batch][0])
    theirs, expected_value, bias_slopes = runs[batch]
    assert_allclose(value, expected_value, rtol=1e-4)
    assert_allclose(np.hstack(slopes[5:]), bias_slopes, atol=0.02)

    work = f"CRF loss and gradient, {len(X):,} rows, 3 × {len(potentials.biases[0])} labels"
    rows = [
        race(work, f"pytorch-crf, in batches of {batch}", ours, theirs, "same loss and gradient"),
        race("The same", "its matrix products alone", ours, _products_alone(X, potentials)),
        crfsuite(tied=False),
        crfsuite(tied=True),
    ]
    return {"speed": rows}


def _torch_gradient(X, tuples, potentials, batch):
    """The seconds of one pass in batches of this size, the loss, and its gradient in the biases."""
    import torch

    crf = torch_crf(potentials)
    weights = torch.tensor(np.hstack(potentials.weights), requires_grad=True)
    biases = torch.tensor(np.hstack(potentials.biases), requires_grad=True)

    def one_pass():
        total = 0.0
        for start in range(0, len(X), batch):
            rows = slice(start, start + batch)
            emissions = (torch.from_numpy(X[rows]) @ weights + biases).unflatten(1, (3, -1))
            value = -crf(emissions, torch.from_numpy(tuples.labels[rows]))
            value.backward()
            total += value.item()
        return total

    seconds, total = best_time(one_pass, 1)
    return seconds, total, biases.grad.numpy()


def _products_alone(X, potentials):
    """The seconds of the matrix products that a gradient needs: two for the weights, and three for each link."""
    W, Z = np.hstack(potentials.weights), potentials.pairwise[0]
    scores = X @ W
    messages = scores[:, : len(Z)].copy()

    def products():
        links = [[messages @ Z, messages @ Z.T, messages.T @ messages] for _ in range(2)]
        return X @ W, X.T @ scores, links

    return best_time(products, 20)[0]


def crfsuite(tied):
    """CRFsuite has one set of labels. Our model needs it to hold every field's; `tied` fields share theirs instead.

    It cannot be given weights, so our loss is checked at those that it reaches.
    """
    X, tuples, _, _ = problem(size(300, 40))
    labels = int(tuples.labels.max()) + 1
    offsets = 0 if tied else labels * np.arange(3)
    tags = Tuples(tuples.rows, tuples.labels + offsets, tuples.weights)
    potentials, last_pass = _train_crfsuite(X, tags.labels)
    our_loss = Likelihood(tags, len(X)).value(potentials.chain([X] * 3))
    assert_allclose(our_loss, last_pass["loss"], rtol=1e-2, atol=1e-2)

    loss = indicator_loss(X, tuples, [labels] * 3)
    ours = best_time(partial(loss, loss.start()), 50)[0]
    theirs = last_pass["time"] / last_pass["linesearch_trials"]
    peer = "one pass of CRFsuite"
    if tied:
        peer += ", on a smaller model whose links share one table"
    return race(f"The same, {len(X)} rows, 3 × {labels} labels", peer, ours, theirs, "same loss at its weights")


def _train_crfsuite(X, tags):
    """The potentials after two iterations, and CRFsuite's log of the second."""
    import pycrfsuite

    settings = {"c2": 0, "max_iterations": 2, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(params=settings, verbose=False)
    for features, row in zip(X.tolist(), tags, strict=True):
        items = [{f"{field} {column}": value for column, value in enumerate(features)} for field in range(3)]
        trainer.append(items, list(map(str, row)))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model"))
        trainer.train(path)
        tagger = pycrfsuite.Tagger()
        tagger.open(path)
        model = tagger.info()

    width = int(tags.max()) + 1
    weights = np.zeros((3, X.shape[1], width))
    for (attribute, tag), weight in model.state_features.items():
        field, column = map(int, attribute.split())
        weights[field, column, int(tag)] = weight
    table = np.zeros((width, width))
    for (first, second), weight in model.transitions.items():
        table[int(first), int(second)] = weight
    return Potentials(list(weights), [np.zeros(width)] * 3, [table] * 2), trainer.logparser.last_iteration


def decoding():
    import torch

    X, _, loss, blocks = problem(size(6000, 100))
    potentials = loss.potentials(blocks)
    chain = potentials.chain([X] * 3)
    crf = torch_crf(potentials)
    emissions = torch.from_numpy(np.stack(chain.unary, axis=1))

    @torch.inference_mode()
    def in_torch(rows, batch):
        return [path for part in emissions[:rows].split(batch) for path in crf.decode(part)]

    batch = min((10, 50, 200), key=lambda batch: best_time(partial(in_torch, 200, batch), 2)[0])
    ours, (paths, _) = best_time(lambda: chain.top_k(5), 5)
    theirs, expected = best_time(partial(in_torch, len(X), batch), 2)
    assert_array_equal(paths[:, 0], expected)
    return {"speed": [race(f"Top five of {len(X):,} rows", "pytorch-crf's top one", ours, theirs, "same best tuples")]}


def arank_speed():
    """The same objective on the same pairs of RoboCup: ours, and LinearSVC on the pairs' difference vectors."""
    ranker, X, S = _arank_problem()
    ours = best_time(lambda: ranker.fit(X, S))[0]

    differences, weights = _pair_differences(ranker, X, S)
    signs = np.resize([1, -1], len(weights))  # LinearSVC needs two classes
    signed = sparse.csr_matrix(differences.multiply(signs[:, None]))
    signed.indices, signed.indptr = signed.indices.astype(np.int32), signed.indptr.astype(np.int32)

    def objective(w):
        return w @ w / 2 + 1e-2 * weights @ np.maximum(0, 1 - differences @ w)

    reached = objective(ranker.coef_.ravel().astype(float))
    for tol in (10.0, 1.0, 0.1, 0.01):  # the loosest that comes within 1% of ours
        svm = LinearSVC(loss="hinge", C=1e-2, fit_intercept=False, tol=tol)
        theirs = best_time(partial(svm.fit, signed, signs, sample_weight=weights), 1)[0]
        if objective(svm.coef_[0]) <= 1.01 * reached:
            break
    assert_allclose(objective(svm.coef_[0]), reached, rtol=0.01)
    work = f"ARank, {len(weights):,} pairs"
    return {"speed": [race(work, "LinearSVC, given the pairs' vectors", ours, theirs, "same objective")]}


def _arank_problem():
    """A ranker with the paper's settings, the features of three games' lines, and the mask of their candidates."""
    three_games, _ = folds(opaque=True)[0]
    scenarios = list(read_scenarios(three_games))
    batch = make_batch(scenarios, infer_schema(scenarios), {})
    corpus = Corpus(batch, batch.facts)
    model = RankerMethod(CandidateRanker("hinge", c=100.0, negatives=50, background=1))
    model.choose_features(batch)
    ranker, X, _ = model.bind(corpus, batch)
    S = sparse.csr_array((np.ones(len(corpus.link_lines), bool), (corpus.link_lines, corpus.link_records)))
    return ranker, X, S


def _pair_differences(ranker, X, S):
    """The vector x ⊗ (ψ(candidate) − ψ(negative)) of each pair that the ranker draws, and the pair's weight."""
    pairs, vectors = ranker._pairs(S), ranker.label_vectors
    blocks, weights = [], []
    for row in range(X.shape[0]):
        candidates = pairs.labels[pairs.starts[row] : pairs.splits[row]]
        negatives = pairs.labels[pairs.splits[row] : pairs.starts[row + 1]]
        differences = vectors[candidates.repeat(len(negatives))] - vectors[np.tile(negatives, len(candidates))]
        blocks.append(sparse.kron(X[[row]], differences, "csr"))
        count = len(candidates) * len(negatives)
        weights.append(np.full(count, 1 / count))
    return sparse.vstack(blocks, "csr", dtype=float), np.concatenate(weights)
