import numpy as np

from tuplet.records.batch import make_batch
from tuplet.records.corpus import Corpus
from tuplet.records.profiling import infer_schema
from tuplet.records.ranker.features import PairFeatures
from tuplet.records.scenario import read_scenarios


def test_pair_features():
    day = {"type": "t", "n": 38, "when": "day", "who": "Zurich"}
    night = {"type": "t", "when": "night"}
    majority = [{"type": "t", "n": 1, "when": "day"}, *({"n": n, "when": "day"} for n in range(3))]
    scenarios = list(read_scenarios([{"text": ["forty in Zürich", "37"], "records": [day, night, *majority]}]))
    schema = infer_schema(scenarios)
    batch = make_batch(scenarios, schema, {})
    features = PairFeatures(Corpus(batch, batch.facts), numeric=[("t", "n")], categorical=["when"])

    pairs = [("forty in Zürich", day), ("37", day), ("forty in Zürich", night)]
    lines = np.array([batch.lines.index(line) for line, _ in pairs])
    records = np.array([batch.facts.index(schema.facts(record)) for _, record in pairs])
    # exact, up to 5, down to 5, +1, −1, +2, −2; the majority; the spelling of the type, and of the values
    expected = [
        [0, 100, 0, 0, 0, 100, 0, 1, 0, 6 / 9],
        [0, 0, 0, 0, 100, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
    np.testing.assert_allclose(features(lines, records).toarray(), expected, atol=1e-6)
