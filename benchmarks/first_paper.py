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
from benchmarks.flickr import CHAIN_ORDER, Scores, Training, gold, tuned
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

    def as_label(word):
        verb = lemma("predicate", word)
        return verb if verb in verbs else lemma("actor", word)

    sentences = [list(map(as_label, words(text))) for texts in flickr.captions().values() for text in texts]
    vectors = Word2Vec(sentences, vector_size=300, sg=1, min_count=2, epochs=10, workers=1, seed=0).wv
    source = training.source
    with tempfile.TemporaryDirectory() as folder:
        source.word_vectors = Path(folder, "words.bin")
        vectors.save_word2vec_format(source.word_vectors, binary=True)
        source.matrix("actor", ["scwr"])  # reads the file
    examples = training.vocabulary.examples
    source.examples = list(compress(examples, ~held_out_rows(range(len(examples)), 0)))
    return source


class Experiment:
    """The paper's systems, on one kind of features. `vectors_of` gives those of some photos, by name."""

    def __init__(self, vectors_of):
        self.training = Training.of()
        self.examples = self.training.vocabulary.examples
        self.X, self.gold_X = vectors_of(self.training.names), vectors_of(gold()[0])
        self.source = skip_gram(self.training)
        self.classes = [self.training.vocabulary.classes(name) for name in FIELDS]
        self.scores, self.settings = {}, {}  # by system

        self._add_tuned("SPred", self._spred, {"C": [0.03, 0.1, 0.3, 1, 3]})
        self._add_tuned("KCCA", self._kcca, {"n_components": [32, 96, 320, 1000], "shrinkage": [0.01, 0.1, 0.5]})
        self.crfs = {kind: self._crf([kind] * 3) for kind in ("ind", "scwr", "ser")}
        for kind, crf in self.crfs.items():
            self.scores[kind.upper()] = self._scored(crf)
        self._add_combo()
        self.scores["IND with a ridge, so of full rank"] = self._scored(self._crf(["ind"] * 3, "ridge"))

    def table_one(self, part):
        rows = []
        for name, scores in self.scores.items():
            shown = {key: score for key, score in scores.on(part).items() if key != "Recall"}
            rows.append({"System": name} | cells(shown))
        return rows

    def claims(self):
        seen = {labels for example in self.examples for labels in example}
        indicators, rows = self.scores["IND"].on("all"), []
        for name, scores in self.scores.items():
            shown = {f"{key}, less IND's": scores.on("all")[key] - indicators[key] for key in ("Precision", "hit@5")}
            shown["Correct tuples that training lacks"] = novel(scores, seen)
            rows.append({"System": name, "Setting": flickr.spelt_out(self.settings.get(name, {}))} | cells(shown))
        return rows

    def figure_five(self):
        """Ranks and precisions, as c1 doubles from the value that IND chose."""
        chosen = self.crfs["ind"].c1_
        crf, rows = deepcopy(self.crfs["ind"]).set_params(warm_start=True), []
        for factor in size([1, 2, 4, 8, 16], [1, 4]):
            crf.set_params(c1=factor * chosen).fit(self.X, self.examples)
            scores = self._scored(crf).on("all")
            row = {"c1": crf.c1_}
            for name in ("predicate", "locative"):
                row[f"Rank, {name}"] = int(np.linalg.matrix_rank(crf.coef_[FIELDS.index(name)], rtol=1e-4))
                row[name.title()] = scores[name.title()].cell
            rows.append(row)
        return rows

    def _add_tuned(self, name, system, grid):
        self.scores[name], self.settings[name] = tuned(system, list(ParameterGrid(grid))[: size(None, 1)])

    def _spred(self, C):
        return SPred(C).fit(self.X, self.training.named).predict_top_k(self.gold_X).labels

    def _kcca(self, **setting):
        names = self.training.names
        tuples = [[sorted(triples(of_caption)) for of_caption in flickr.extracted()[name]] for name in names]
        captions = [flickr.captions()[name] for name in names]
        return KCCA(**setting).fit(self.X, tuples, captions).predict_top_k(self.gold_X)[0]

    def _add_combo(self):
        """Each field takes the kind of label vectors that did best for it."""
        precisions = {kind: self.scores[kind.upper()].on("choosing") for kind in self.crfs}
        kinds = [max(precisions, key=lambda kind: precisions[kind][name.title()].value) for name in FIELDS]
        if len(set(kinds)) == 1:
            crf = self.crfs[kinds[0]]
        else:
            # The fields share one c1. Scaling a field's label vectors gives it the strength that its kind chose.
            c1 = self.crfs["ind"].c1_
            crf = self._crf(kinds, scales=[c1 / self.crfs[kind].c1_ for kind in kinds], c1=c1)
        self.scores["COMBO"] = self._scored(crf)
        self.settings["COMBO"] = dict(zip(FIELDS, kinds, strict=True))

    def _crf(self, kinds, penalty="nuclear", scales=(1, 1, 1), c1="auto"):
        fields = zip(FIELDS, kinds, scales, strict=True)
        vectors = [scale * self.source.matrix(name, [kind]) for name, kind, scale in fields]
        crf = ChainCRF(penalty, c1=c1, order=CHAIN_ORDER, classes=self.classes, label_vectors=vectors, tol=0.01)
        return crf.fit(self.X, self.examples)

    def _scored(self, crf):
        not_empty = {field: classes[1:] for field, classes in enumerate(self.classes)}
        return Scores(crf.predict_top_k(self.gold_X, allowed=not_empty).labels)


def tables_for(features, vectors_of):
    experiment = Experiment(vectors_of)
    return {
        f"table 1, {features}, test": experiment.table_one("test"),
        f"table 1, {features}, all": experiment.table_one("all"),
        f"claims, {features}": experiment.claims(),
        f"figure 5, {features}": experiment.figure_five(),
    }


def novel(scores, seen):
    """Of the answers that equal a gold tuple, the share that no training caption has."""
    right = [
        {labels for labels in triples(five) & truth if all(labels)}
        for five, truth in zip(scores.answers, flickr.gold_triples(), strict=True)
    ]
    return Score.ratio([len(found - seen) for found in right], [len(found) for found in right])


def first_paper():
    return tables_for("SigLIP 2", flickr.siglip)


def first_paper_resnet():
    return tables_for("ResNet-50", lambda names: np.array([resnet()[name] for name in names]))
