import numpy as np

from tuplet.review.photo_queue import most_telling


def test_the_queue_is_plain_greedy_facility_location():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(40, 5))
    answered = random.normal(size=(2, 5))
    doubts = random.random(40)
    centred = np.vstack([vectors, answered]) - vectors.mean(axis=0)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    similarity = (units @ units[:40].T).clip(0)
    picks = []
    for _ in range(15):
        picks.append(max(range(40), key=lambda new: similarity[[40, 41, *picks, new]].max(axis=0) @ doubts))
    assert most_telling(vectors, doubts, answered, 15) == picks
