"""A kind of label vectors needs only its entry in KINDS."""

from collections import Counter

import pytest
from numpy.testing import assert_allclose

from tuplet.errors import InputError
from tuplet.photos.training.label_kinds import KINDS
from tuplet.photos.training.label_vectors import LabelVectors, parse_kinds
from tuplet.photos.training.vocabulary import Vocabulary


def word_lengths(source, field):
    return [[len(label)] for label in source.vocabulary.classes(field)]


def test_a_new_kind_can_be_chosen_and_is_offered(monkeypatch):
    monkeypatch.setitem(KINDS, "length", word_lengths)
    assert parse_kinds("ind+length", ["actor"], False) == {"actor": ["ind", "length"]}
    with pytest.raises(InputError, match="Choose from ind, ser, scwr, text, length, several"):
        parse_kinds("glove", ["actor"], False)

    source = LabelVectors(Vocabulary({"actor": Counter(["dog", "bear"])}, []), None, None)
    assert ["length"] in source.combo_candidates()
    scale = (2 / (3**2 + 4**2)) ** 0.5
    assert_allclose(source.matrix("actor", ["length"]), [[0, 1], [3 * scale, 0], [4 * scale, 0]])


def test_the_help_lists_a_new_kind_and_imports_no_numpy(python):
    code = """
import sys
from tuplet.photos.training.label_kinds import KINDS
KINDS["length"] = len
from tuplet.cli.main import main
main(["train", "--help"], standalone_mode=False)
assert "numpy" not in sys.modules
"""
    assert "text, length, several" in " ".join(python(code).split())


@pytest.mark.parametrize("setting", ["ind+combo", "", [], 7, {"actor": None}], ids=repr)
def test_what_is_no_kind_is_refused(setting):
    with pytest.raises(InputError, match="no label vectors called"):
        parse_kinds(setting, ["actor"], False)
