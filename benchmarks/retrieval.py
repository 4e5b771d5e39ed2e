"""Ranking the gold photos of Flickr8k for a query: rare labels, labels added by name, and pairs of roles."""

from collections import Counter
from functools import partial

import numpy as np
from lemminflect import getInflection
from sklearn.metrics import average_precision_score

from benchmarks import flickr
from benchmarks.common import Score, cells, size
from benchmarks.flickr import Training, gold, gold_triples, siglip
from benchmarks.photo_peers import probe_scores
from benchmarks.photos import default, gold_vectors
from tuplet import Annotator
from tuplet.photos.fields import FIELDS
from tuplet.photos.prompts import centred, text_vectors
from tuplet.photos.search import Query, Scorer, in_roles, is_tacit
from tuplet.photos.wording import with_labels

# A query is a dict from field to label. A system is a function from a query to the gold photos' scores.
ALL_PHOTOS = slice(None)

# For a query with an actor, and for one with a locative.
_PHRASINGS = [
    ("{actor} {predicate}", "{predicate} {locative}"),
    ("a {actor} {doing}", "{doing} in the {locative}"),
    ("a photo of a {actor} {doing}.", "a photo of someone {doing} in the {locative}."),
]


def embed(labels):
    return text_vectors(flickr.encoder(), labels)


def relevant(query):
    """Which gold photos have a tuple with all of the query's labels."""

    def matches(labels):
        return all(labels[FIELDS.index(field)] == label for field, label in query.items())

    return np.array([any(map(matches, truth)) for truth in gold_triples()])


def ranking_rows(title, queries, systems, photos=ALL_PHOTOS):
    """A row for each system. The units of the intervals are the queries."""
    average_precision, r_precision = {}, {}
    for name, system in systems.items():
        rankings = [(relevant(query)[photos], system(query)[photos]) for query in queries]
        average_precision[name] = Score.ratio([average_precision_score(*ranking) for ranking in rankings])
        r_precision[name] = Score.ratio([_r_precision(*ranking) for ranking in rankings])
    rows = []
    for name in systems:
        measured = {
            "Mean average precision": average_precision[name],
            "Tuplet's lead": average_precision["Tuplet"] - average_precision[name],
            "R-precision": r_precision[name],
        }
        rows.append({"Queries": f"{len(queries)} {title}", "System": name} | cells(measured))
    return rows


def _r_precision(truth, scores):
    return truth[np.argsort(-scores)[: truth.sum()]].mean()


def by_model(model, vectors, query):
    words = {field: [label] for field, label in query.items()}
    labels = {field: [label] for field, label in query.items() if not is_tacit(model, field, label)}
    model = with_labels(model, labels, embed)
    return Scorer(model, Query(roles=in_roles(model, words)))(vectors)


def rare_labels():
    training, model = default()
    photo_counts, vectors = training.vocabulary.labels, siglip(gold()[0])
    testable = {}
    for field in FIELDS:
        testable[field] = [label for label in photo_counts[field] if relevant({field: label}).sum() >= size(3, 1)]
    probe = dict(zip(FIELDS, probe_scores(training, 1.0), strict=True))

    def by_probe(query):
        ((field, label),) = query.items()
        return probe[field][:, list(photo_counts[field]).index(label)]

    def by_prompts(query, model=None):
        """With a model, the mean of its labels' vectors is taken off."""
        ((field, label),) = query.items()
        text = embed({field: [label]})[field]
        if model is not None:
            text = centred(text, model.fields[field].text)
        return vectors @ text[0]

    def systems(model):
        return {
            "Tuplet": partial(by_model, model, vectors),
            "Zero-shot": by_prompts,
            "Zero-shot, less the mean label": partial(by_prompts, model=model),
        }

    rare = [{field: label} for field in FIELDS for label in testable[field] if photo_counts[field][label] <= 30]
    rows = ranking_rows("labels of 30 training photos or fewer", rare, systems(model) | {"Linear probe": by_probe})

    random = np.random.default_rng(0)
    withheld = {field: random.permutation(testable[field])[: size(20, 2)].tolist() for field in FIELDS}
    added = with_labels(Training.of(drop=withheld).tuplet(), withheld, embed)
    queries = [{field: label} for field in FIELDS for label in withheld[field]]
    rows += ranking_rows("labels withheld, then added", queries, systems(added))
    return {"rare labels": rows}


def search():
    model, vectors = Annotator().model, gold_vectors()
    is_test = gold()[1]
    queries = _common_pairs(gold_triples(), least=size(5, 2))
    test_queries = _common_pairs([gold_triples()[photo] for photo in np.flatnonzero(is_test)], least=size(3, 1))

    def by_text(phrasing, query):
        return vectors @ flickr.encoder().encode_text([_phrase(phrasing, query)])[0]

    # Encoded all at once, they are in the cache when they are asked for one by one.
    flickr.encoder().encode_text([_phrase(pair, query) for pair in _PHRASINGS for query in queries + test_queries])
    systems = {"Tuplet": partial(by_model, model, vectors)}
    systems |= {f'SigLIP 2 text search, "{pair[0]}"': partial(by_text, pair) for pair in _PHRASINGS}
    return {
        "search": ranking_rows("pairs", queries, systems),
        "search, test": ranking_rows("pairs", test_queries, systems, is_test),
        "company": _company_rows(model, vectors),
    }


def _common_pairs(photos, least):
    """As queries, each predicate with each actor or locative that it has in `least` of these photos' tuples."""
    counts = Counter()
    for truth in photos:
        pairs = {(predicate, "actor", actor) for predicate, actor, _ in truth}
        pairs |= {(predicate, "locative", locative) for predicate, _, locative in truth}
        counts.update(pair for pair in pairs if all(pair))
    common = sorted(pair for pair, count in counts.items() if count >= least)
    return [{"predicate": predicate, field: label} for predicate, field, label in common[: size(None, 6)]]


def _phrase(phrasing, query):
    template = phrasing[0] if "actor" in query else phrasing[1]
    return template.format(doing=getInflection(query["predicate"], "VBG")[0], **query)


def _company_rows(model, vectors):
    """What a person in the photo costs the label "dog"."""
    dog = relevant({"actor": "dog"})
    person = np.any([relevant({"actor": word}) for word in ("man", "woman", "boy", "girl")], axis=0)
    actors = model.distributions(vectors).marginals()[model.place("actor")]
    marginal = actors[:, model.fields["actor"].find("dog")]
    chance = by_model(model, vectors, {"actor": "dog"})
    groups = {"A dog and no person": dog & ~person, "A dog and a person": dog & person, "No dog": ~dog}
    rows = []
    for name, photos in groups.items():
        if photos.any():
            measured = {
                "Marginal of dog": Score.ratio(marginal[photos]),
                "Search's chance": Score.ratio(chance[photos]),
            }
            rows.append({"Actors in the gold": f"{name}, {photos.sum()} photos"} | cells(measured))
    return rows
