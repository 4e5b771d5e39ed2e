"""The maps on this machine. Those on a cluster are in test_cluster.py."""

import threading
from itertools import count

from tuplet.parallel.maps import batched, ordered_map


def test_the_last_batch_may_be_short():
    assert list(batched(range(5), 2)) == [[0, 1], [2, 3], [4]]


def test_results_keep_the_order_of_the_items_when_a_later_one_finishes_first():
    second_is_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_is_done.wait(30)
        second_is_done.set()
        return item

    assert list(ordered_map(work, range(2), workers=2, ahead=2)) == [0, 1]


def test_no_more_items_are_drawn_than_may_be_ahead():
    items = count()
    results = ordered_map(str, items, workers=2, ahead=3)
    assert next(results) == "0"
    results.close()
    assert next(items) == 3
