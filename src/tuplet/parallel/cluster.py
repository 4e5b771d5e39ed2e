"""Reach a Dask cluster, if that is safe."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from tuplet.errors import InputError, TupletError, require_extra

Cluster: TypeAlias = Any  # a `dask.distributed.Client`, a scheduler's address, or None for this machine


def check_address(address: str) -> None:
    """Dask's plain transport has no authentication: whoever can reach it may read the work, and run code."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        # Dask takes all that precedes the port as the host, so nothing but a host and a port may stand there.
        plain = not (parts.username or parts.path or parts.query or parts.fragment)
        safe = parts.scheme in ("tls", "inproc") or (
            plain and (parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback)
        )
    except ValueError:
        safe = False
    if not safe:
        raise InputError(
            f"The cluster {address} is not on this machine, and Dask's plain transport has no authentication.\n"
            "Start the cluster with TLS, and give its address as tls://HOST:PORT."
        )


@contextmanager
def connected(cluster: Cluster) -> Iterator[Any]:
    """A client. One that the caller made is left open."""
    check_address(cluster if isinstance(cluster, str) else cluster.scheduler.address)
    require_extra("cluster")
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    with ExitStack() as stack:
        if isinstance(cluster, str):
            try:
                cluster = stack.enter_context(Client(cluster, set_as_default=False))
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                raise TupletError(f"Could not reach the cluster {cluster}: {error}") from error
        if not cluster.nthreads():
            try:
                cluster.wait_for_workers(1, timeout=120)
            except TimeoutError as error:
                raise TupletError("The cluster has had no worker for two minutes. Start one: dask worker") from error
        try:
            yield cluster
        except (KilledWorker, FutureCancelledError) as error:
            raise TupletError(f"The cluster gave up on the work: {error}") from error
