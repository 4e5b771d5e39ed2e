"""The core's speed beside other libraries', on the same problem and threads, with the results checked equal."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import LinearSVC

from benchmarks.common import best_time, race, size
from benchmarks.flickr import Training, siglip
from benchmarks.texts import folds
from tuplet import CandidateRanker
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Likelihood, Tuples
from tuplet.core.penalties import NuclearNorm
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated, Fobos
from tuplet.estimators.targets import read_targets
from tuplet.photos.fields import FIELDS
from tuplet.records.batch import make_batch
from tuplet.records.corpus import Corpus
from tuplet.records.profiling import infer_schema
from tuplet.records.ranker.model import Ranked
from tuplet.records.scenario import read_scenarios


def indicator_loss(X, tuples, sizes):
    return ChainLoss([X] * 3, [sparse.eye_array(n, format="csr", dtype=X.dtype) for n in sizes], tuples, [None] * 3)


def problem(rows):
    """Random features, a tuple a row, and parameters whose two links have one table, as the peers require."""
    random, labels = np.random.default_rng(0), size(400, 20)
    X = random.normal(size=(rows, size(768, 16))).astype(np.float32)
    Y = np.column_stack([random.permutation(rows) % labels for _ in range(3)])
    loss = indicator_loss(X, tuples := Tuples(np.arange(rows), Y, np.ones(rows)), [labels] * 3)
    blocks = [random.normal(0, 0.05 if n < 3 else 1, block.shape).astype("f") for n, block in enumerate(loss.start())]
    blocks[4] = blocks[3]
    return X, tuples, loss, blocks


def torch_crf(potentials):
    import torch
    from torchcrf import CRF

    crf = CRF(len(potentials.biases[0]), batch_first=True)
    crf.start_transitions.data[:] = crf.end_transitions.data[:] = 0
    crf.transitions.data[:] = torch.from_numpy(potentials.pairwise[0].copy())
    return crf, *(torch.tensor(np.hstack(part), requires_grad=True) for part in (potentials.weights, potentials.biases))


def gradient():
    import torch

    X, tuples, loss, blocks = problem(rows := size(6000, 100))
    ours, (value, slopes) = best_time(lambda: loss(blocks), 20)
    crf, weights, biases = torch_crf(potentials := loss.potentials(blocks))

    def in_torch(batch):
        biases.grad, total = None, 0.0
        for start in range(0, rows, batch):
            emissions = (torch.from_numpy(X[start : start + batch]) @ weights + biases).unflatten(1, (3, -1))
            (part := -crf(emissions, torch.from_numpy(tuples.labels[start : start + batch]))).backward()
            total += part.item()
        return total

    runs = {batch: best_time(lambda batch=batch: in_torch(batch), 1) for batch in (5, 10, 20, 50)}
    theirs, expected = runs[batch := min(runs, key=runs.get)]
    assert_allclose(value, expected, rtol=1e-4)
    assert_allclose(np.hstack(slopes[5:]), biases.grad.numpy(), atol=0.02)

    W, Z = np.hstack(potentials.weights), potentials.pairwise[0]
    scores = X @ W
    one = scores[:, : len(Z)].copy()
    products = best_time(lambda: [X @ W, X.T @ scores, *[[one @ Z, one @ Z.T, one.T @ one] for _ in range(2)]], 20)[0]
    work = f"CRF loss and gradient, {rows:,} rows, 3 × {len(Z)} labels"
    return {
        "speed": [
            race(work, f"pytorch-crf, in batches of {batch}", ours, theirs, "same loss and gradient"),
            race("The same", "its matrix products alone", ours, products, ""),
            crfsuite(tied=False),
            crfsuite(tied=True),
        ]
    }


def crfsuite(tied):
    """CRFsuite has one set of labels. Our model needs it to hold every field's; `tied` fields share theirs instead.

    It cannot be given weights, so our loss is checked at those that it reaches.
    """
    import pycrfsuite

    X, tuples, _, _ = problem(size(300, 40))
    labels = int(tuples.labels.max()) + 1
    tags = Tuples(tuples.rows, tuples.labels + (not tied) * labels * np.arange(3), tuples.weights)
    trainer = pycrfsuite.Trainer(
        params={"c2": 0, "max_iterations": 2, "feature.possible_transitions": True}, verbose=False
    )
    for x, row in zip(X.tolist(), tags.labels, strict=True):
        trainer.append([{f"{t} {j}": value for j, value in enumerate(x)} for t in range(3)], list(map(str, row)))
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder, "model")))
        (tagger := pycrfsuite.Tagger()).open(path)
        model, width = tagger.info(), int(tags.labels.max()) + 1
    weights, table = np.zeros((3, X.shape[1], width)), np.zeros((width, width))
    for (attribute, label), weight in model.state_features.items():
        weights[*map(int, attribute.split()), int(label)] = weight
    for (first, second), weight in model.transitions.items():
        table[int(first), int(second)] = weight
    chain = Potentials(list(weights), [np.zeros(width)] * 3, [table] * 2).chain([X] * 3)
    last = trainer.logparser.last_iteration
    assert_allclose(Likelihood(tags, len(X)).value(chain), last["loss"], rtol=1e-2, atol=1e-2)
    loss = indicator_loss(X, tuples, [labels] * 3)
    blocks = loss.start()
    ours, theirs = best_time(lambda: loss(blocks), 50)[0], last["time"] / last["linesearch_trials"]
    peer = "one pass of CRFsuite" + ", on a smaller model whose links share one table" * tied
    return race(f"The same, {len(X)} rows, 3 × {labels} labels", peer, ours, theirs, "same loss at its weights")


def decoding():
    import torch

    X, _, loss, blocks = problem(size(6000, 100))
    chain = (potentials := loss.potentials(blocks)).chain([X] * 3)
    crf, emissions = torch_crf(potentials)[0], torch.from_numpy(np.stack(chain.unary, axis=1))

    @torch.inference_mode()
    def in_torch(batch, rows=len(X)):  # noqa: B008
        return [path for start in range(0, rows, batch) for path in crf.decode(emissions[start : start + batch])]

    batch = min((10, 50, 200), key=lambda batch: best_time(lambda: in_torch(batch, min(len(X), 200)), 2)[0])
    (ours, (paths, _)), (theirs, expected) = best_time(lambda: chain.top_k(5), 5), best_time(lambda: in_torch(batch), 2)
    assert_array_equal(paths[:, 0], expected)
    return {"speed": [race(f"Top five of {len(X):,} rows", "pytorch-crf's top one", ours, theirs, "same best tuples")]}


def nuclear():
    """Seconds to come within 1e-4 of the optimum. A peer that takes `patience` times as long as ours is stopped."""
    import copt

    training, patience = Training.of(1000, max_labels=200), size(25, 2)
    classes = [np.array(training.vocabulary.classes(name), object) for name in FIELDS]
    tuples = read_targets(training.vocabulary.examples).encode(classes, [2, 0, 1])
    loss = indicator_loss(siglip(training.names), tuples, [len(classes[field]) for field in (2, 0, 1)])
    strengths = (NuclearNorm.typical_strength(loss.curvature[block], loss.total_weight) / 4 for block in (0, 3))
    penalties = loss.penalties(*map(NuclearNorm, strengths))
    history = Accelerated(1e-4, size(200, 60))(loss, penalties, loss.start()).history
    target = min(history) * (1 + 1e-4)

    def timed(solver):
        seconds, solution = best_time(lambda: solver(loss, penalties, loss.start()), 1)
        reached = np.flatnonzero(np.array(solution.history) <= target)
        return seconds * (reached[0] + 1) / len(solution.history) if len(reached) else seconds, bool(len(reached))

    steps = int(np.argmax(np.array(history) <= target)) + 1
    ours = min(timed(Accelerated(0, steps))[0] for _ in range(3))
    tried = {}
    for step in (3, 10, 30, 100):
        with suppress(FloatingPointError), np.errstate(all="ignore"):
            tried[step] = Fobos(0, size(150, 5), step)(loss, penalties, loss.start()).history[-1]
    fobos = timed(Fobos(0, patience * steps, step := min(tried, key=tried.get)))

    # Each block is scaled by its largest curvature, which is all that its prox allows.
    start = loss.start()
    scales = [penalty.metric(block) ** -0.5 for penalty, block in zip(penalties, loss.curvature, strict=True)]
    cuts, last = np.cumsum([block.size for block in start])[:-1], {}

    def blocks_of(x):
        return [
            part.reshape(like.shape).astype("f") * s
            for part, like, s in zip(np.split(x, cuts), start, scales, strict=True)
        ]

    def flat(blocks, power):
        return np.concatenate([(block * scale**power).ravel() for block, scale in zip(blocks, scales, strict=True)])

    def smooth(x):
        value, slopes = loss(blocks_of(x))
        last["objective"] = value + last["cost"] if x is last.get("x") else last.get("objective", np.inf)
        return value, flat(slopes, 1)

    def prox(x, step):
        shrunk = [
            p.prox(block, step * scale**2) for p, block, scale in zip(penalties, blocks_of(x), scales, strict=True)
        ]
        last.update(x=flat([block for block, _ in shrunk], -1), cost=sum(cost for _, cost in shrunk))
        return last["x"]

    def in_copt(step, seconds):
        began, last["objective"] = time.perf_counter(), np.inf

        def go_on(_):
            return bool(last["objective"] > target and time.perf_counter() - began < seconds)

        settings = {"step": step if step == "backtracking" else lambda _: step, "callback": go_on, "max_iter": 10**6}
        with suppress(FloatingPointError), np.errstate(all="ignore"):
            copt.minimize_proximal_gradient(
                smooth, flat(start, -1), prox, jac=True, accelerated=True, tol=0, **settings
            )
        return np.nan_to_num(last["objective"], nan=np.inf), time.perf_counter() - began

    best = min(("backtracking", 0.3, 1, 3), key=lambda step: in_copt(step, 3 * ours)[0])
    objective, seconds = in_copt(best, patience * ours)
    peers = {
        f"FOBOS at its best step, {step}": fobos,
        f"copt's accelerated solver, given our gradient, at its best step, {best}": (seconds, objective <= target),
    }
    work = f"Nuclear-norm fit to 1e-4, {len(training.names):,} photos, 3 × {len(classes[0]) - 1} labels"
    checks = {True: "same objective", False: "stopped short of it, so the ratio is a lower bound"}
    return {"speed": [race(work, name, ours, seconds, checks[reached]) for name, (seconds, reached) in peers.items()]}


def arank_speed():
    """The same objective on the same pairs of RoboCup: ours, and LinearSVC on the pairs' difference vectors."""
    scenarios = list(read_scenarios(folds(opaque=True)[0][0]))
    batch = make_batch(scenarios, infer_schema(scenarios), {})
    corpus, model = Corpus(batch, batch.facts), Ranked(CandidateRanker("hinge", c=100.0, negatives=50, background=1))
    model.choose_features(batch)
    ranker, X, _ = model.over(corpus, batch)
    S = sparse.csr_array((np.ones(len(corpus.link_lines), bool), (corpus.link_lines, corpus.link_records)))
    ours = best_time(lambda: ranker.fit(X, S))[0]

    pairs, vectors, rows, weights = ranker._pairs(S), ranker.label_vectors, [], []
    for row in range(X.shape[0]):
        good, bad = np.split(
            pairs.labels[pairs.starts[row] : pairs.starts[row + 1]], [pairs.splits[row] - pairs.starts[row]]
        )
        rows.append(sparse.kron(X[[row]], vectors[good.repeat(len(bad))] - vectors[np.tile(bad, len(good))], "csr"))
        weights.append(np.full(len(good) * len(bad), 1 / (len(good) * len(bad))))
    differences, weights = sparse.vstack(rows, "csr", dtype=float), np.concatenate(weights)
    signs = np.resize([1, -1], len(weights))
    signed = sparse.csr_matrix(differences.multiply(signs[:, None]))
    signed.indices, signed.indptr = signed.indices.astype(np.int32), signed.indptr.astype(np.int32)

    def objective(w):
        return w @ w / 2 + 1e-2 * weights @ np.maximum(0, 1 - differences @ w)

    reached = objective(ranker.coef_.ravel().astype(float))
    for tol in (10.0, 1.0, 0.1, 0.01):  # the loosest that comes within 1% of ours
        svm = LinearSVC(loss="hinge", C=1e-2, fit_intercept=False, tol=tol)
        theirs = best_time(lambda svm=svm: svm.fit(signed, signs, sample_weight=weights), 1)[0]
        if objective(svm.coef_[0]) <= 1.01 * reached:
            break
    assert_allclose(objective(svm.coef_[0]), reached, rtol=0.01)
    return {
        "speed": [
            race(
                f"ARank, {len(weights):,} pairs", "LinearSVC, given the pairs' vectors", ours, theirs, "same objective"
            )
        ]
    }
