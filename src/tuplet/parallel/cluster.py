"""Reach a Dask cluster, if that is safe."""

import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit

from tuplet.errors import InputError, TupletError, require_extra

if TYPE_CHECKING:
    from distributed import Client, Future

Cluster: TypeAlias = Any  # a Dask `Client`, a scheduler's address, or None for this machine. Dask is optional.

_PATIENCE = 120  # seconds with no worker
_POLL = 2.0  # seconds
_LOST = "The cluster's scheduler was lost, or cancelled the work. Start it, and run again."


def check_address(address: str) -> None:
    """Refuse a scheduler that is on another machine, unless it is reached by TLS.

    Dask's plain transport has no authentication: whoever can reach it may read the work, and run code.
    """
    if not _is_safe(address):
        raise InputError(
            f"The cluster {address} is not on this machine, and Dask's plain transport has no authentication.\n"
            "Start the cluster with TLS, and give its address as tls://HOST:PORT."
        )


def _is_safe(address: str) -> bool:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tls", "inproc"):
            return True
        # Dask takes all that precedes the port as the host, so nothing but a host and a port may stand there.
        if parts.username or parts.path or parts.query or parts.fragment:
            return False
        return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False


@contextmanager
def connected(cluster: "Client | str") -> Iterator["Client"]:
    """A client for the block, in which Dask's errors become Tuplet's. A client that the caller made is left open."""
    check_address(cluster if isinstance(cluster, str) else cluster.scheduler.address)
    require_extra("cluster")
    from distributed import Client, KilledWorker
    from distributed.client import ClosedClientError, FutureCancelledError
    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        if isinstance(cluster, str):
            try:
                cluster = stack.enter_context(Client(cluster, set_as_default=False))
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                raise TupletError(f"Could not reach the cluster {cluster}: {error}") from error
        try:
            yield cluster
        except KilledWorker as error:
            raise TupletError(f"The cluster gave up on the work: {error}") from error
        except (FutureCancelledError, ClosedClientError, CommClosedError) as error:
            raise TupletError(_LOST) from error


def count_threads(client: "Client") -> int:
    """The number of threads of all the workers. If there is no worker, it warns, and waits for one."""
    threads = _threads(client)
    if not threads:
        warnings.warn("The cluster has no worker. Waiting two minutes for one.", stacklevel=2)
    deadline = time.monotonic() + _PATIENCE
    while not threads:
        if time.monotonic() > deadline:
            raise TupletError("The cluster has had no worker for two minutes. Start one: dask worker")
        time.sleep(_POLL / 10)
        threads = _threads(client)
    return threads


def result_of(future: "Future") -> Any:
    """A task's result. Dask alone would wait for ever once the last worker has gone."""
    while True:
        try:
            return future.result(timeout=_POLL)
        except TimeoutError:
            if future.status == "error":  # the task itself raised TimeoutError
                raise
            count_threads(future.client)


def _threads(client: "Client") -> int:
    if client.status != "running":
        raise TupletError(_LOST)
    try:
        return sum(client.nthreads().values())
    except OSError as error:
        raise TupletError(_LOST) from error
