"""Downloads, from a small hub on loopback."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from tuplet.encoders import downloads
from tuplet.encoders.downloads import Part, fetch, tensors
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import TupletError
from tuplet.progress import SILENT, Progress

MODEL = Pretrained("maker/model", "7" * 40)
FILE = np.random.default_rng(0).bytes(3_000_000)
WANTED = FILE[1_000_000:2_500_000]
PART = Part("model.safetensors", 1_000_000, 2_500_000, hashlib.sha256(WANTED).hexdigest())


class Hub(BaseHTTPRequestHandler):
    """Serves one file, and breaks off once it has sent its server's `allowance`."""

    def do_HEAD(self, length=None, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(FILE)))
        self.send_header("ETag", '"e"')
        self.send_header("X-Repo-Commit", MODEL.revision)
        self.end_headers()

    def do_GET(self):
        if "/resolve/" not in self.path:
            files = [{"type": "file", "path": PART.file, "size": len(FILE), "oid": "e"}]
            about = {"id": MODEL.name, "sha": MODEL.revision, "siblings": [{"rfilename": PART.file}]}
            body = json.dumps(files if "/tree/" in self.path else about).encode()
            self.do_HEAD(len(body))
            self.wfile.write(body)
            return
        asked = self.server.takes_ranges and re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        body = self.server.content[int(asked[1]) : int(asked[2]) + 1] if asked else self.server.content
        self.do_HEAD(len(body), 206 if asked else 200)
        body = body[: self.server.allowance]
        self.server.allowance -= len(body)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content = FILE
        server.allowance = 10**9
        server.takes_ranges = True
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: f"{server.address}/resolve/file")
        monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(downloads, "_PAUSE", 0)
        yield server
        server.shutdown()


def fetched(progress=SILENT):
    return fetch(MODEL, [PART], "a tower", progress)[0].tobytes()


def run_against(hub, code, tmp_path):
    """Runs code in a new interpreter, with empty caches and with `hub` for Hugging Face."""
    settings = {name: str(tmp_path / "empty") for name in ("TUPLET_CACHE", "HF_HOME", "HF_HUB_CACHE")}
    settings |= {"HF_ENDPOINT": hub.address, "HF_HUB_OFFLINE": "0"}
    return subprocess.run([sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True)


def test_only_the_part_comes_and_it_resumes(hub):
    hub.allowance = 1_000_000
    with pytest.raises(TupletError, match="hf download maker/model --revision"):
        fetched()
    hub.allowance = 500_000
    notes = []
    progress = Progress()
    progress.note = notes.append
    assert fetched(progress) == fetched(progress) == WANTED
    assert len(notes) == 1


def test_a_mirror_that_ignores_ranges(hub):
    hub.takes_ranges = False
    assert fetched() == WANTED


def test_wrong_bytes_are_refused_and_damage_is_fetched_again(hub, tmp_path):
    hub.content = FILE[::-1]
    with pytest.raises(TupletError, match="not what was expected"):
        fetched()
    hub.content = FILE
    assert fetched() == WANTED
    (tmp_path / PART.sha256).write_bytes(bytes(PART.size))
    assert fetched() == WANTED


def test_a_hub_cache_that_was_filled_elsewhere_needs_no_network(hub, tmp_path):
    hub.allowance = 0
    snapshot = tmp_path / "hub/models--maker--model/snapshots" / MODEL.revision
    snapshot.mkdir(parents=True)
    (snapshot / PART.file).write_bytes(FILE)
    assert fetched() == WANTED


@pytest.mark.parametrize("call", ["PhotoEncoder(SIGLIP).encode_text(['a'])", "Pretrained('a/b', '7' * 40).folder()"])
def test_a_download_that_breaks_off_raises_tuplets_own_error(hub, tmp_path, call):
    hub.allowance = 100
    code = f"""
import sys, time
time.sleep = lambda seconds: None
from tuplet.encoders.pretrained import SIGLIP, Pretrained
from tuplet.errors import TupletError
from tuplet.photos.encoder import PhotoEncoder
try:
    {call}
except TupletError as error:
    print(error)
"""
    done = run_against(hub, code, tmp_path)
    assert "could not be downloaded" in done.stdout, done.stderr
    assert hub.allowance == 0


def test_a_whole_model_comes_once_and_its_bar_is_closed(hub, tmp_path):
    code = """
from tuplet.encoders.pretrained import Pretrained
from tuplet.progress import Progress

class Printing(Progress):
    note = print
    update = print

for _ in range(2):
    folder = Pretrained("maker/model", "7" * 40).folder(Printing())
print((folder / "model.safetensors").stat().st_size)
"""
    done = run_against(hub, code, tmp_path)
    lines = done.stdout.splitlines()
    assert [line for line in lines if "once" in line] == ["Downloading maker/model from Hugging Face: 3 MB, once."]
    assert lines[-2:] == ["Downloading maker/model 3 3", str(len(FILE))]
    assert "%|" not in done.stderr  # the hub's own bars


def test_tensors_of_a_part_are_those_that_safetensors_wrote():
    arrays = {name: np.full((2, size), size, np.float32) for size, name in enumerate("abc", start=1)}
    content = np.frombuffer(save(arrays), np.uint8)
    start = len(content) - arrays["b"].nbytes - arrays["c"].nbytes
    found = tensors(content, content[start:], start)
    assert {name: array.tolist() for name, array in found.items()} == {name: arrays[name].tolist() for name in "bc"}
