from tuplet.records.parser.phrases import phrases_by_value
from tuplet.records.schema import Facts

LINES = ["the sky is clear"] * 4 + ["the sun shines"] * 3 + ["the sky is grey"] * 6
RECORDS = [Facts("", (("sky", value),), (), ()) for value in ["fine"] * 7 + ["dull"] * 6]


def phrases(vocabulary):
    return phrases_by_value(LINES, range(len(LINES)), RECORDS, vocabulary)


def test_each_phrase_is_precise_and_covers_new_lines():
    vocabulary = ["the", "sky", "clear", "is clear", "sun", "grey"]
    assert phrases(vocabulary) == {"sky": {"fine": ["is clear", "sun"], "dull": ["grey"]}}


def test_a_phrase_outside_the_vocabulary_is_never_given():
    assert phrases(["the", "sky", "sun"]) == {"sky": {"fine": ["sun"]}}
