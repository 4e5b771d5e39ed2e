"""A real scheduler and two worker processes, on loopback."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tuplet import Aligner, Annotator, TupleExtractor
from tuplet.errors import InputError, TupletError
from tuplet.parallel.cluster import check_address
from tuplet.parallel.maps import distribute
from tuplet.photos import annotator
from tuplet.records import portions

pytestmark = pytest.mark.heavy

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}
LOOPBACK |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def client(tmp_path_factory, cache):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, **LOOPBACK}
    own_cache = {"TUPLET_CACHE": str(folder := tmp_path_factory.mktemp("workers"))}
    (folder / "networks").symlink_to(cache / "networks")
    with LocalCluster(**settings, env=own_cache) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(annotator, "_PHOTOS_PER_TASK", 4)
    monkeypatch.setattr(portions, "_LINKS_AT_ONCE", 100)


def best(results):
    return [
        (r["image"], r["tuples"][0]["labels"], pytest.approx(r["tuples"][0]["probability"], abs=0.01)) for r in results
    ]


def test_photos_give_the_local_results_even_when_a_worker_is_killed(client, model, paint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for scene in ("cat", "dog", "man"):
        paint(tmp_path / "new", scene, 40)
    results = Annotator(model, cluster=client).stream("new")
    first = next(results)
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    assert best([first, *results]) == best(Annotator(model).annotate("new"))


def test_the_commands(client, run, archive, clip, tmp_path):
    cluster = "--cluster", client.scheduler.address
    run("train", archive / "photos", "--captions", archive / "captions.csv", "--encoder", clip, *cluster, "-o", "m")
    (tmp_path / "cut.jpg").write_bytes(b"")
    found = run("search", archive / "photos", "cut.jpg", "-m", "m", "--actor", "cat", "-k", 15, *cluster, status=3)
    assert all("/cat" in json.loads(line)["image"] for line in found.stdout.splitlines())
    assert "Skipped cut.jpg" in found.stderr
    assert run("extract", archive / "captions.csv", *cluster).stdout == run("extract", archive / "captions.csv").stdout


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_alignments_are_the_local_ones_and_were_made_by_workers(client, method):
    from distributed import get_task_stream

    scenarios = [{"text": f"saw w{n % 7}x", "records": [{"v": f"v{n % 7}"}, {"v": f"v{n % 5}"}]} for n in range(200)]
    local = Aligner(method).fit(scenarios)
    expected = local.align(scenarios, [(3, 0, 0)], explain=True)
    local.cluster = client
    with get_task_stream(client) as tasks:
        assert local.align(scenarios, [(3, 0, 0)], explain=True) == expected
    assert len(tasks.data) > 10


def test_foreign_captions_are_counted_on_a_cluster_too(client):
    with pytest.warns(UserWarning, match="1 caption: not in English"):
        found = TupleExtractor(cluster=client).predict(["A dog runs.", "Ein Hund läuft am Strand", "A cat sits."])
    assert [len(tuples) for tuples in found] == [1, 0, 1]


def test_the_last_worker_gone_is_said_and_not_waited_for_for_ever(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("tuplet.parallel.cluster._PATIENCE", 0.5)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        results = distribute(list, range(10_000), cluster.scheduler_address, 1)
        next(results)
        cluster.scale(0)
        with pytest.warns(UserWarning, match="no worker"), pytest.raises(TupletError, match="dask worker"):
            list(results)


def test_a_lost_scheduler_gives_one_line(tmp_path):
    from distributed import LocalCluster

    (tmp_path / "captions.txt").write_text("A dog runs.", encoding="utf-8")
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        command = [sys.executable, "-m", "tuplet", "extract", "captions.txt", "--cluster", cluster.scheduler_address]
        process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        assert "no worker" in process.stderr.readline()
    (message,) = process.communicate(timeout=100)[1].splitlines()
    assert (process.returncode, "scheduler was lost" in message) == (1, True)


def test_only_tls_may_leave_this_machine():
    """These are only read as text. Nothing connects."""
    for address in ("127.0.0.1:8786", "tcp://localhost:1", "tcp://[::1]:1", "tls://scheduler.invalid:1"):
        check_address(address)
    for address in ("scheduler.invalid:1", "tcp://127.0.0.1.invalid:1", "tcp://a.invalid:1@127.0.0.1:1", "tcp://:1"):
        with pytest.raises(InputError, match="tls://"):
            check_address(address)
