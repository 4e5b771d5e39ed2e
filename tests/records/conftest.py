import pytest

from tests.records.invented import warehouse
from tuplet import Aligner


@pytest.fixture(scope="session")
def aligner():
    """An aligner fitted to the warehouse. Tests share it, so none may refit it."""
    return Aligner().fit(warehouse(500))
