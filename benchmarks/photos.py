"""Tuplet's default beside today's alternatives for photos: tuples, rare and new labels, search, and `uncertain`."""

import tempfile
from collections import Counter
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from lemminflect import getInflection
from sklearn.metrics import average_precision_score

from benchmarks import common, flickr
from benchmarks.common import Score, cells, data, size
from benchmarks.everyday_scores import vectors_of
from benchmarks.flickr import Scores, Training, answers, gold, gold_triples, siglip, tuned
from benchmarks.non_photos import write_non_photos
from benchmarks.photo_peers import PEERS, probe_scores
from tuplet import Annotator, TupleExtractor
from tuplet.baselines import DependencyExtractor
from tuplet.evaluation.tuples import triples
from tuplet.photos.fields import FIELDS
from tuplet.photos.prompts import centred, text_vectors
from tuplet.photos.search import Query, Scorer, in_roles, is_tacit
from tuplet.photos.wording import with_labels

HEADLINE = ("Precision", "Recall", "hit@5")


def embed(labels):
    return text_vectors(flickr.encoder(), labels)


@cache
def default():
    return (training := Training.of()), training.tuplet()


def headline(name, scores):
    everything, test = scores.on("all"), scores.on("test")
    shown = {key: everything[key] for key in HEADLINE} | {f"{key}, test": test[key] for key in ("Precision", "hit@5")}
    return {"System": name} | cells(shown)


def gold_vectors():
    """As a user's photos would be encoded."""
    return vectors_of(data("flickr8k/photos") / name for name in gold()[0])


def complete_tuples():
    return {"complete tuples": [headline("The built-in model", Scores(answers(Annotator().model, gold_vectors())))]}


def extraction():
    """F1 on the test captions, and what each extractor's tuples teach a photo model."""
    train, test = flickr.gold_captions("train"), flickr.gold_captions("test")

    def counts(extractor, rows):
        found = extractor.predict([row["caption"] for row in rows])
        pairs = [(triples(said), triples(row["tuples"])) for said, row in zip(found, rows, strict=True)]
        return Score.ratio([2 * len(a & b) for a, b in pairs], [len(a) + len(b) for a, b in pairs])

    def svm(rows, C):
        return DependencyExtractor(C=C).fit([row["caption"] for row in rows], [row["tuples"] for row in rows])

    systems = {"Tuplet": (counts(TupleExtractor(), test), Scores(answers(default()[1])))}
    if find_spec("en_core_web_sm") or not common.SLICE:
        cut = 4 * len(train) // 5
        extractor = svm(train, max((0.03, 0.1, 0.3), key=lambda C: counts(svm(train[:cut], C), train[cut:]).value))
        taught = Scores(answers(Training.of(extractor=extractor).tuplet()))
        systems[f"Dependency-path SVM, C {extractor.C}"] = counts(extractor, test), taught
    rows = [
        {"Extractor": name}
        | cells({"F1": f1, "F1, less Tuplet's": f1 - systems["Tuplet"][0]})
        | cells({f"Photos' {key}": scores.on("all")[key] for key in ("Precision", "hit@5")})
        for name, (f1, scores) in systems.items()
    ]
    return {"extraction": rows}


def photo_alternatives():
    curve, table, margins = [], [], []
    for photos in size([30, 100, 300, 1000, 3000, 6000], [30, 60]):
        whole = photos == len(flickr.captions())
        training, model = default() if whole else ((some := Training.of(photos)), some.tuplet())
        ours, theirs = Scores(answers(model)), {}
        for name, peer in PEERS.items():
            system, grid = peer(training)
            theirs[name] = tuned(system, list(grid)[: size(None, 2)])
        for name, scores in [("Tuplet", ours), *((name, pair[0]) for name, pair in theirs.items())]:
            curve.append({"Photos": photos, "System": name} | cells({key: scores.on("all")[key] for key in HEADLINE}))
        if whole or photos == 300:
            table += [headline(f"Tuplet, {photos:,} photos", ours)]
            table += [headline(f"{name}, {photos:,} photos", scores) for name, (scores, _) in theirs.items()]
            margins += [
                {"Over": f"{name}, {photos:,} photos", "Its setting": ", ".join(f"{k} {v}" for k, v in setting.items())}
                | cells({key: ours.on("all")[key] - scores.on("all")[key] for key in HEADLINE})
                for name, (scores, setting) in theirs.items()
            ]
    few, training = Training.of(300), default()[0]
    variants = {
        "6,000 photos, `--label-vectors ind`": training.tuplet("ind"),
        "6,000 photos, `--no-prior`": training.tuplet(prior=False),
        "300 photos, `--label-vectors ind`": few.tuplet("ind"),
        "300 photos, `--no-prior`": few.tuplet(prior=False),
        "300 photos, `--penalty nuclear`": few.tuplet(penalty="nuclear"),
        "300 photos, one caption each": Training.of(300, each=1).tuplet(),
    }
    variants = [headline(name, Scores(answers(model))) for name, model in variants.items()]
    return {"photo alternatives": table, "photo margins": margins, "photo curve": curve, "photo variants": variants}


def relevant(query):
    """Which gold photos have a tuple with all of these labels."""
    wanted = [(FIELDS.index(name), label) for name, label in query.items()]
    return np.array([any(all(t[at] == label for at, label in wanted) for t in truth) for truth in gold_triples()])


def ranking_rows(title, queries, systems):
    """Each system maps a query to the gold photos' scores. The first is Tuplet, and the units are the queries."""
    found = {}
    for name, system in systems.items():
        pairs = [(relevant(query), system(query)) for query in queries]
        found[name] = (
            Score.ratio([average_precision_score(truth, scores) for truth, scores in pairs]),
            Score.ratio([truth[np.argsort(-scores)[: truth.sum()]].mean() for truth, scores in pairs]),
        )
    return [
        {"Queries": f"{len(queries)} {title}", "System": name}
        | cells({"Mean average precision": ap, "Tuplet's lead": found["Tuplet"][0] - ap, "R-precision": top})
        for name, (ap, top) in found.items()
    ]


def by_model(model, query, vectors=None):
    words = {name: [label] for name, label in query.items()}
    model = with_labels(model, {name: some for name, some in words.items() if not is_tacit(model, name, *some)}, embed)
    return Scorer(model, Query(roles=in_roles(model, words)))(siglip(gold()[0]) if vectors is None else vectors)


def by_prompts(model, less_mean, query):
    ((name, label),) = query.items()
    text = embed({name: [label]})[name]
    return siglip(gold()[0]) @ (centred(text, model.fields[name].text) if less_mean else text)[0]


def rare_labels():
    training, model = default()
    labels, random = training.vocabulary.labels, np.random.default_rng(0)
    testable = {name: [w for w in labels[name] if relevant({name: w}).sum() >= size(3, 1)] for name in FIELDS}
    probe = dict(zip(FIELDS, probe_scores(training, 1.0), strict=True))

    def by_probe(query):
        ((name, label),) = query.items()
        return probe[name][:, list(labels[name]).index(label)]

    def systems(model):
        return {
            "Tuplet": partial(by_model, model),
            "Zero-shot": partial(by_prompts, model, False),
            "Zero-shot, less the mean label": partial(by_prompts, model, True),
        }

    rare = [{name: label} for name in FIELDS for label in testable[name] if labels[name][label] <= 30]
    withheld = {name: random.permutation(testable[name])[: size(20, 2)].tolist() for name in FIELDS}
    added = with_labels(Training.of(drop=withheld).tuplet(), withheld, embed)
    rows = ranking_rows("labels of 30 training photos or fewer", rare, systems(model) | {"Linear probe": by_probe})
    queries = [{name: label} for name in FIELDS for label in withheld[name]]
    return {"rare labels": rows + ranking_rows("labels withheld, then added", queries, systems(added))}


def search():
    vectors = gold_vectors()
    pairs = Counter(
        pair
        for truth in gold_triples()
        for pair in {(t[0], name, t[FIELDS.index(name)]) for t in truth for name in FIELDS[1:]}
        if all(pair)
    )
    common_pairs = sorted(pair for pair, photos in pairs.items() if photos >= size(5, 2))[: size(None, 6)]
    queries = [{"predicate": predicate, name: label} for predicate, name, label in common_pairs]

    def phrase(templates, query):
        return templates["actor" not in query].format(doing=getInflection(query["predicate"], "VBG")[0], **query)

    def by_text(templates, query):
        return vectors @ flickr.encoder().encode_text([phrase(templates, query)])[0]

    phrasings = [
        ("{actor} {predicate}", "{predicate} {locative}"),
        ("a {actor} {doing}", "{doing} in the {locative}"),
        ("a photo of a {actor} {doing}.", "a photo of someone {doing} in the {locative}."),
    ]
    flickr.encoder().encode_text([phrase(pair, query) for pair in phrasings for query in queries])  # all at once
    model = Annotator().model
    systems = {"Tuplet": partial(by_model, model, vectors=vectors)}
    systems |= {f'SigLIP 2 text search, "{pair[0]}"': partial(by_text, pair) for pair in phrasings}

    dog, person = relevant({"actor": "dog"}), sum(relevant({"actor": w}) for w in ("man", "woman", "boy", "girl")) > 0
    share = model.distributions(vectors).marginals()[model.place("actor")][:, model.fields["actor"].find("dog")]
    kinds = {"A dog and no person": dog & ~person, "A dog and a person": dog & person, "No dog": ~dog}
    chance = by_model(model, {"actor": "dog"}, vectors)
    company = [
        {"Actors in the gold": f"{name}, {rows.sum()} photos"}
        | cells({"Marginal of dog": Score.ratio(share[rows]), "Search's chance": Score.ratio(chance[rows])})
        for name, rows in kinds.items()
        if rows.any()
    ]
    return {"search": ranking_rows("pairs", queries, systems), "company": company}


def uncertain():
    """The prompts were chosen on the pictures of seed 1."""
    annotator, names = Annotator(), list(gold()[0])
    with tempfile.TemporaryDirectory() as name:
        kinds = {f"Generated: {kind}": paths for kind, paths in write_non_photos(Path(name), size(50, 2), 0).items()}
        kinds["Gold photos"] = [data(f"flickr8k/photos/{name}") for name in names]
        flags = {kind: [result["uncertain"] for result in annotator.stream(paths)] for kind, paths in kinds.items()}
    return {"uncertain": [{"Pictures": k, "Count": len(v), "Uncertain": Score.ratio(v).cell} for k, v in flags.items()]}
