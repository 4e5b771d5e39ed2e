import pytest

from tuplet.records.batch import make_batch
from tuplet.records.profiling import infer_schema
from tuplet.records.scenario import read_scenarios


@pytest.fixture
def batch_of():
    def make(scenarios):
        parsed = list(read_scenarios(scenarios))
        return make_batch(parsed, infer_schema(parsed), {})

    return make
