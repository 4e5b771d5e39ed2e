import pytest

from tuplet.results.collection import Results
from tuplet.results.layout import Layout


def word_rows(result):
    return [(result["id"], word) for word in result["words"]]


@pytest.fixture
def results():
    """Five results, of two rows each."""
    layout = Layout({"id": "int32", "word": "string"}, word_rows)
    return Results(({"id": number, "words": ["café", "=1+1"]} for number in range(5)), layout)
