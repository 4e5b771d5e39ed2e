"""Ordered maps in constant memory: over threads, for work that releases the GIL, or over a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from tuplet.parallel.cluster import Cluster, connected

Item = TypeVar("Item")
Result = TypeVar("Result")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Iterator[Result]:
    """Results in the items' order, with at most `ahead` in hand.

    If the caller stops early, calls that have begun still finish, and the rest are dropped.
    """
    pool = ThreadPoolExecutor(workers)
    try:
        yield from _in_order((pool.submit(function, item) for item in items), ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def distribute(
    stream: Callable[[Iterable[Item]], Iterable[Result]], items: Iterable[Item], cluster: Cluster, size: int
) -> Iterator[Result]:
    """`stream(items)`: here, or on a cluster's workers, `size` items at a time.

    `stream` must pickle. A worker unpickles it once, so whatever it loads stays loaded.
    """
    if cluster is None:
        yield from stream(items)
        return
    with connected(cluster) as client:
        # A task, unlike scattered data, is simply run again if its worker dies.
        shared = client.submit(pickle.loads, pickle.dumps(stream), pure=False)
        futures = (client.submit(_run, shared, pickle.dumps(batch), pure=False) for batch in batched(items, size))
        for results in _in_order(futures, ahead=4 * max(2, sum(client.nthreads().values()))):
            yield from results


def _run(stream: Callable[[Any], Iterable[Any]], batch: bytes) -> list[Any]:
    """The batch comes as bytes, or Dask would search each item for tasks."""
    return list(stream(pickle.loads(batch)))


def _in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
