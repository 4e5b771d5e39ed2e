"""Killed runs, full disks, closed pipes, no network, and input past the limits."""

import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import zlib

import pytest

from tuplet import TupleExtractor
from tuplet.cli.main import expand_patterns
from tuplet.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and resource limits")


def start(*arguments, limit=None, **settings):
    """The command as a process, perhaps under a (resource, bytes) limit."""
    code = f"import resource; resource.setrlimit(resource.{limit[0]}, ({limit[1]},) * 2); " if limit else ""
    code += "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "  # a background job ignores it
    command = [sys.executable, "-c", code + "from tuplet.cli.main import run; run()", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings)


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert "Traceback" not in errors
    return process.returncode, output, errors


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_run_leaves_all_whole_and_the_next_finishes(blow, model, paint, tmp_path):
    paint(photos := tmp_path / "new", count=400)
    (output := tmp_path / "out.jsonl").write_text("earlier", encoding="utf-8")
    (photos / "dog200.jpg").write_bytes(b"")  # its message shows that the run is half way
    process = start("annotate", photos, "-m", model, "--xmp", "-o", output)
    while "Skipped" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(blow)
    assert finish(process)[0] == {signal.SIGKILL: -9, signal.SIGINT: 1, signal.SIGTERM: 143}[blow]
    assert blow == signal.SIGKILL or not list(tmp_path.rglob("*.partial"))
    assert output.read_text(encoding="utf-8") == "earlier"
    status, _, errors = finish(start("annotate", photos, "-m", model, "--xmp", "-o", output))
    assert (status, errors.count("Skipped"), len(output.read_bytes().splitlines())) == (3, 1, 399)


def test_a_full_disk_keeps_the_earlier_output(tmp_path):
    scenario = {"text": "a dog", "records": [{"name": f"dog {n}"} for n in range(100)]}
    (tmp_path / "s.jsonl").write_text((json.dumps(scenario) + "\n") * 450, encoding="utf-8")
    assert finish(start("align", "s.jsonl", "-o", "out.jsonl", cwd=tmp_path))[0] == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = finish(
        start("align", "s.jsonl", "-o", "out.jsonl", cwd=tmp_path, limit=("RLIMIT_FSIZE", 10**6))
    )
    assert (status, "out.jsonl could not be written" in errors) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    process = start("align", "s.jsonl", cwd=tmp_path)  # and a pipe that closes early ends quietly
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""


def test_two_runs_share_a_new_cache(model, cache, paint, tmp_path):
    paint(tmp_path / "new", count=60)
    shutil.copytree(cache / "networks", tmp_path / "cache/networks", copy_function=os.link)
    environment = os.environ | {"TUPLET_CACHE": str(tmp_path / "cache")}
    first, second = map(finish, [start("annotate", tmp_path / "new", "-m", model, env=environment) for _ in range(2)])
    assert (first[0], second[0], first[1].count("\n"), second[1].count("\n")) == (0, 0, 60, 60), first[2] + second[2]


def test_a_cold_install_with_no_network_says_what_to_download(paint, tmp_path):
    folders = {name: str(tmp_path / "empty") for name in ("TUPLET_CACHE", "HF_HOME", "HF_HUB_CACHE")}
    status, _, errors = finish(start("annotate", *paint(tmp_path), env=os.environ | folders | {"HF_HUB_OFFLINE": "1"}))
    assert (status, "hf download google/siglip2-base-patch16-224 --revision" in errors) == (1, True)


def test_compiled_code_runs_where_it_cannot_be_kept(python):
    code = """
from numba.core import caching
caching.CacheImpl._locator_classes.clear()  # as when neither the package nor the home can be written
import tuplet.core.ranking, tuplet.core.decoding
from tuplet import Aligner
from tuplet.core.compiling import compiled
print(compiled()(lambda x: x + 1)(1))
"""
    assert python(code) == "2\n"


def test_on_windows_patterns_are_expanded_for_files_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "b.png", "[b].png"):
        (tmp_path / name).touch()
    arguments = ["annotate", "--xmp", "?.png", "[b].png", "--exclude", "*.png", "--exclude=*.png"]
    assert expand_patterns(arguments) == [*arguments[:2], "a.png", "b.png", *arguments[3:]]


def png_header(side):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"\0" * 999),
        b"IEND",
    ]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    ("name", "content", "status", "message"),
    [
        ("a.png", lambda: png_header(20_000), 3, "more than 300,000,000 pixels"),
        ("a.png", lambda: png_header(90_000), 3, "more than 300,000,000 pixels"),
        ("a.jsonl", lambda: json.dumps({"text": "a" * 10_001, "records": []}).encode(), 2, "limit is 10,000"),
        ("a.jsonl", lambda: json.dumps({"text": ["a"] * 50_000, "records": [{}] * 201}).encode(), 2, "10,000,000"),
        ("a.jsonl.gz", lambda: zlib.compress(b"[" * 10**7, wbits=31) * 400, 2, "100,000,000 characters"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(model, tmp_path, name, content, status, message):
    (tmp_path / name).write_bytes(content())
    command = ("annotate", name, "-m", model) if name.endswith(".png") else ("align", name)
    found, _, errors = finish(start(*command, cwd=tmp_path, limit=("RLIMIT_DATA", 15 * 10**8)))
    assert (found, message in errors) == (status, True), errors


@pytest.mark.heavy
def test_captions_in_another_language_are_refused_and_names_are_not():
    foreign = ["Hund am Strand", "Un perro corre en la playa", "Deux enfants jouent dans un parc", "狗在海滩上奔跑"]
    for caption in foreign:
        with pytest.raises(InputError, match=r"(?s)not in English.*--tuples"):
            TupleExtractor().predict([caption])
    english = [
        "Łukasz swims",
        "Vulpes vulpes in snow",
        "Grandma sits at Château de Versailles",
        "a skateboarder ollies",
    ]
    with pytest.warns(UserWarning, match="1 caption: not in English, such as 'Hund am Strand'"):
        assert TupleExtractor().predict([*english, foreign[0]])[-1] == []
