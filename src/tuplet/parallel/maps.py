"""Ordered maps in constant memory: over threads, for work that releases the GIL, or over a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from tuplet.parallel.cluster import Cluster, connected, count_threads, result_of

Item = TypeVar("Item")
Result = TypeVar("Result")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """The items in lists of `size`. The last list may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Iterator[Result]:
    """`map(function, items)` on `workers` threads, which run at most `ahead` items ahead of the caller.

    If the caller stops early, calls that have begun still finish, and the rest are dropped.
    """
    pool = ThreadPoolExecutor(workers)
    try:
        futures = (pool.submit(function, item) for item in items)
        for future in _drawn_ahead(futures, ahead):
            yield future.result()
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
        ahead = 4 * max(2, count_threads(client))
        for future in _drawn_ahead(futures, ahead):
            yield from result_of(future)


def _run(stream: Callable[[Iterable[Item]], Iterable[Result]], batch: bytes) -> list[Result]:
    """A worker's task. The batch comes as bytes, or Dask would search each item for tasks."""
    return list(stream(pickle.loads(batch)))


def _drawn_ahead(items: Iterable[Item], ahead: int) -> Iterator[Item]:
    """The same items, each given only once `ahead` are in hand. Drawing a future from its generator starts it."""
    pending: deque[Item] = deque()
    for item in items:
        pending.append(item)
        if len(pending) >= ahead:
            yield pending.popleft()
    while pending:
        yield pending.popleft()
