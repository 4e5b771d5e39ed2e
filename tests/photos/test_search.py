import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from tuplet import Annotator
from tuplet.errors import InputError
from tuplet.photos import search
from tuplet.photos.search import Query, Scorer, best_matches, in_any_role, in_roles


def places_and_actors(model, vectors):
    """P(locative, actor | photo), by enumeration."""
    chain = model.distributions(vectors)
    (place, action, actor), (first, second) = chain.unary, chain.pairwise
    scores = place[:, :, None, None] + action[:, None, :, None] + actor[:, None, None] + first[:, :, None] + second
    return softmax(scores, axis=(1, 2, 3)).sum(axis=2)


def chance(marginal):
    return expit(logit(marginal) + 2)


def by_role(model, **words):
    return Query(roles=in_roles(model, {name: [word] for name, word in words.items()}))


def test_a_searchs_chance_is_its_formula(random_model):
    model, vectors = random_model
    joint = places_and_actors(model, vectors)
    place, expected = joint[:, 1].sum(axis=1), chance(joint[:, 1, 2])
    query = by_role(model, locative="Beaches", actor="men")
    assert Scorer(model, query)(vectors) == pytest.approx(expected)
    doubting = replace(model, doubt=replace(model.doubt, limit=-np.inf))
    assert Scorer(doubting, query)(vectors) == pytest.approx(expected / 10)
    assert Scorer(doubting, by_role(model, locative="beach"))(vectors) == pytest.approx(chance(place))
    dog, _, kid, child = joint.sum(axis=1).T[1:]
    assert Scorer(model, by_role(model, actor="child"))(vectors) == pytest.approx(chance(child + 0.2 * kid))
    both = Query(roles=in_roles(model, {"actor": ["dog", "man"]}))
    assert (Scorer(model, both)(vectors) < chance(dog)).all()


def test_not_person_rules_out_men_and_children_in_a_model_with_no_such_word(random_model):
    model, vectors = random_model[0], np.random.default_rng(0).normal(0, 5, (200, 8))
    person = chance(places_and_actors(model, vectors)[:, :, 2:].sum(axis=(1, 2)))
    query = Query(without=[in_any_role(model, "person")])
    matches = best_matches(model, query, [(list(range(200)), vectors)], 200)
    assert 0 < len(matches) < 200
    assert [match["image"] for match in matches] == np.argsort(person)[: (person < 1 / 3).sum()].tolist()


def test_the_first_pass_keeps_the_best_of_all_batches(random_model, monkeypatch):
    monkeypatch.setattr(search, "_FEWEST_RESCORED", 1)
    monkeypatch.setattr(search, "_FIRST_PASS_LABELS", 3)
    model, vectors = random_model[0], np.random.default_rng(0).normal(0, 2, (400, 8))
    query = by_role(model, actor="kid", predicate="sit")
    batches = [(rows.tolist(), vectors[rows]) for rows in np.split(np.arange(400), 20)]
    expected = np.argsort(-Scorer(model, query)(vectors))[:8]
    assert [match["image"] for match in best_matches(model, query, batches, 8)] == expected.tolist()


def found(samples, **query):
    return [match["image"].rpartition("/")[2] for match in Annotator().search(samples, **query)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ({"text": "a woman in an orange space suit beside a flag"}, "astronaut.png"),
        ({"text": "Cats"}, "chelsea.png"),
        ({"text": "animal"}, "chelsea.png"),
        ({"text": "field"}, "camera.png"),
        ({"actor": "person", "without": "woman", "text": "black and white"}, "camera.png"),
        ({"predicate": "is", "actor": "cat"}, "chelsea.png"),
        ({"actor": "cosmonauts"}, "astronaut.png"),
    ],
)
@pytest.mark.heavy
def test_the_built_in_model_finds(samples, query, first):
    assert found(samples, **query)[0] == first


@pytest.mark.heavy
def test_like_and_not_through_the_command(run, samples):
    result = run("search", samples, "--like", samples / "coffee.png", "--not", "people")
    names = [json.loads(line)["image"].rpartition("/")[2] for line in result.stdout.splitlines()]
    assert names[0] == "coffee.png"
    assert sorted(names) == ["chelsea.png", "coffee.png", "page.png"]


@pytest.mark.parametrize("words", [["a dog asleep"], ["a", "dog", "asleep"]])
def test_a_sentence_given_as_a_folder_is_shown_its_flag(run, tmp_path, words):
    (tmp_path / "photos").mkdir()
    assert "tuplet search photos --text 'a dog asleep'" in run("search", "photos", *words, status=2).stderr
    assert "--text" not in run("search", "photos/2019", "--actor", "dog", status=2).stderr


@pytest.mark.heavy
def test_bad_queries(samples, tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(InputError, match=r"like .*empty\.jpg: the file is empty"):
        found(samples, like=tmp_path / "empty.jpg")
    with pytest.raises(InputError, match="blank"):
        found(samples, text=" ")
