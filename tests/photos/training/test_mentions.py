"""What else a caption names."""

from tuplet.photos.training.mentions import with_mentions


def test_what_a_caption_names_may_be_its_subject():
    eats = {"predicate": "eat", "actor": ["boy"], "patient": ["dog"], "locative": [], "probability": 1.0}
    actors = {"hot dog", "dog", "mustard", "robin"}
    tuples = with_mentions("A boy eats a hot dog with mustard and Robin", [eats], actors)
    weights = [(extracted["actor"], extracted["probability"]) for extracted in tuples]
    assert weights == [(["boy"], 1), (["hot dog"], 0.4), (["mustard"], 0.2)]
