"""The order in which to ask about lines."""

from tuplet.records.queue import teaching_order


def test_the_queue_starts_with_doubtful_lines():
    lines = [{"candidates": [{"probability": 0.5 if n % 10 == 3 else 0.99999}]} for n in range(100)]
    order = teaching_order([*lines, {"candidates": []}])
    assert sorted(order[:10]) == list(range(3, 100, 10))
    assert sorted(order) == list(range(101))
