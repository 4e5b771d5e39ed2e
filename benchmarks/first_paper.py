"""Table 1 and Figure 5 of "Structured Prediction with Output Embeddings for Semantic Image Annotation"."""

import tempfile
from copy import deepcopy
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.model_selection import ParameterGrid

from benchmarks import flickr
from benchmarks.common import Score, cells, data, size
from benchmarks.flickr import Scores, Training, gold, tuned
from tuplet import ChainCRF
from tuplet.baselines import KCCA, SPred
from tuplet.estimators.selection import held_out_rows
from tuplet.evaluation.tuples import triples
from tuplet.photos.fields import FIELDS
from tuplet.text.lemmas import lemma
from tuplet.text.tokens import words


@cache
def resnet():
    """Unit vectors from the last pooling layer of an ImageNet network, by photo."""
    import openvino
    import torch
    from transformers import AutoModel

    network = AutoModel.from_pretrained("microsoft/resnet-50").eval()
    converted = openvino.convert_model(network, example_input=torch.zeros(1, 3, 224, 224), input=[-1, 3, 224, 224])
    compiled = openvino.Core().compile_model(converted, "CPU")
    names, found = [*flickr.captions(), *gold()[0]], []
    for start in range(0, len(names), 8):  # the photos are already 224 × 224
        pixels = np.array([Image.open(data(f"flickr8k/photos/{name}")) for name in names[start : start + 8]]) / 255
        pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        found += list(compiled(pixels.transpose(0, 3, 1, 2).astype(np.float32))[1][:, :, 0, 0])
    return {name: vector / np.linalg.norm(vector) for name, vector in zip(names, found, strict=True)}


def skip_gram(training):
    """The source of label vectors, with word vectors learnt from the training captions' lemmas."""
    from gensim.models import Word2Vec

    verbs = training.vocabulary.labels["predicate"]
    sentences = [
        [verb if (verb := lemma("predicate", word)) in verbs else lemma("actor", word) for word in words(text)]
        for texts in flickr.captions().values()
        for text in texts
    ]
    vectors = Word2Vec(sentences, vector_size=300, sg=1, min_count=2, epochs=10, workers=1, seed=0).wv
    source = training.source
    with tempfile.TemporaryDirectory() as folder:
        vectors.save_word2vec_format(path := Path(folder, "words.bin"), binary=True)
        source.word_vectors = path
        source.matrix("actor", ["scwr"])  # reads the file
    examples = training.vocabulary.examples
    source.examples = list(compress(examples, ~held_out_rows(range(len(examples)), 0)))
    return source


def table_one(features, vectors_of):
    training = Training.of()
    X, G, examples = vectors_of(training.names), vectors_of(gold()[0]), training.vocabulary.examples
    source, classes = skip_gram(training), [training.vocabulary.classes(name) for name in FIELDS]

    def crf(kinds, penalty="nuclear", scales=(1, 1, 1), **settings):
        vectors = [by * source.matrix(name, [kind]) for name, kind, by in zip(FIELDS, kinds, scales, strict=True)]
        model = ChainCRF(penalty, order=[2, 0, 1], classes=classes, label_vectors=vectors, tol=0.01, **settings)
        return model.fit(X, examples)

    def scored(model):
        return Scores(model.predict_top_k(G, allowed={t: names[1:] for t, names in enumerate(classes)}).labels)

    def kcca(**setting):
        tuples = [[sorted(triples(said)) for said in flickr.extracted()[name]] for name in training.names]
        return KCCA(**setting).fit(X, tuples, [flickr.captions()[name] for name in training.names]).predict_top_k(G)[0]

    systems, settings = {}, {}
    for name, system, grid in (
        ("SPred", lambda C: SPred(C).fit(X, training.named).predict_top_k(G).labels, {"C": [0.03, 0.1, 0.3, 1, 3]}),
        ("KCCA", kcca, {"n_components": [32, 96, 320, 1000], "shrinkage": [0.01, 0.1, 0.5]}),
    ):
        systems[name], settings[name] = tuned(system, list(ParameterGrid(grid))[: size(None, 1)])
    models = {kind: crf([kind] * 3) for kind in ("ind", "scwr", "ser")}
    systems |= {kind.upper(): scored(model) for kind, model in models.items()}
    best = [max(models, key=lambda kind: systems[kind.upper()].on("choosing")[name.title()].value) for name in FIELDS]
    # The fields share one c1. Scaling a field's label vectors gives it the strength that was chosen for its kind.
    scales = [models["ind"].c1_ / models[kind].c1_ for kind in best]
    combo = models[best[0]] if len(set(best)) == 1 else crf(best, scales=scales, c1=models["ind"].c1_)
    systems["COMBO"], settings["COMBO"] = scored(combo), dict(zip(FIELDS, best, strict=True))
    systems["IND with a ridge, so of full rank"] = scored(crf(["ind"] * 3, "ridge"))

    seen = {labels for example in examples for labels in example}
    tables = {
        f"table 1, {features}, {part}": [
            {"System": name} | cells({key: score for key, score in scores.on(part).items() if key != "Recall"})
            for name, scores in systems.items()
        ]
        for part in ("test", "all")
    }
    claims = [
        {"System": name, "Setting": ", ".join(f"{key} {value}" for key, value in settings.get(name, {}).items())}
        | cells(
            {
                f"{key}, less IND's": scores.on("all")[key] - systems["IND"].on("all")[key]
                for key in ("Precision", "hit@5")
            }
        )
        | {"Correct tuples that training lacks": novel(scores, seen).cell}
        for name, scores in systems.items()
    ]
    path, ranks = deepcopy(models["ind"]).set_params(warm_start=True), []
    for factor in size([1, 2, 4, 8, 16], [1, 4]):
        scores = scored(path.set_params(c1=factor * models["ind"].c1_).fit(X, examples)).on("all")
        row = {"c1": path.c1_}
        for name in ("predicate", "locative"):
            row[f"Rank, {name}"] = int(np.linalg.matrix_rank(path.coef_[FIELDS.index(name)], rtol=1e-4))
            row[name.title()] = scores[name.title()].cell
        ranks.append(row)
    return tables | {f"claims, {features}": claims, f"figure 5, {features}": ranks}


def novel(scores, seen):
    """Of the answers that equal a gold tuple, the share that no training caption has."""
    right = [
        {labels for labels in triples(five) & truth if all(labels)}
        for five, truth in zip(scores.answers, flickr.gold_triples(), strict=True)
    ]
    return Score.ratio([len(found - seen) for found in right], [len(found) for found in right])


def first_paper():
    return table_one("SigLIP 2", flickr.siglip)


def first_paper_resnet():
    return table_one("ResNet-50", lambda names: np.array([resnet()[name] for name in names]))
