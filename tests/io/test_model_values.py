"""Nested values, as a model file holds them."""

import json

import numpy as np
import pytest
from scipy import sparse

from tuplet.errors import InputError
from tuplet.io.model_values import from_json, to_json


def round_trip(value):
    arrays = {}
    text = json.dumps(to_json(value, arrays))
    return from_json(json.loads(text), arrays)


def test_tuples_and_keys_keep_their_types():
    value = {1: ("a", [2.5, None]), ("b", True): {"tuple": 3}}
    assert round_trip(value) == value


def test_arrays_come_back_with_their_values():
    low_rank = np.outer(np.arange(9.0), np.ones(9))
    numbers, labels, matrix, eye = round_trip([np.arange(3), np.array(["a", "b"]), low_rank, sparse.eye_array(2)])
    assert numbers.tolist() == [0, 1, 2]
    assert labels.tolist() == ["a", "b"]
    np.testing.assert_allclose(matrix, low_rank, atol=1e-12)
    assert eye.toarray().tolist() == [[1, 0], [0, 1]]


def test_any_other_object_is_refused():
    with pytest.raises(InputError, match="not a set"):
        to_json({"a": {1}}, {})
