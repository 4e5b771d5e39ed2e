"""The guards, and what the command refuses."""

import io
import os
import signal
import sys
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from tuplet.progress import SILENT
from tuplet.review.photo_library import PhotoLibrary
from tuplet.review.photos import PhotoSession
from tuplet.review.server import serving

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
BAKERY = EXAMPLES / "notes.csv", "--records", EXAMPLES / "events.csv", "--time", "time", "--before", "30m"
ANSWER = '{"action": "accept", "numbers": [0], "field": "actor", "label": "dog"}'


@pytest.fixture
def ask(model, tmp_path):
    """Sends a request to a review of one large photo and one that is no photo. "~" stands for the secret."""
    (exif := Image.Exif())[270] = "private"
    Image.new("RGB", (3000, 600)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "b.jpg").write_text("private", encoding="utf-8")
    library = PhotoLibrary([str(tmp_path / "a.jpg"), str(tmp_path / "b.jpg")], model, "cpu", False, SILENT)
    session = PhotoSession(library, tmp_path / "answers.jsonl", SILENT)
    with pytest.warns(UserWarning, match="b.jpg"):
        session.prepare()
    with serving(session) as address:
        parts = urlsplit(address)
        assert parts.hostname == "127.0.0.1"

        def ask(path, body=None, **headers):
            headers = {name: value.format(port=parts.port) for name, value in headers.items()}
            connection = HTTPConnection(parts.hostname, parts.port)
            path = path.replace("~", parts.path.strip("/"))
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"} | headers)
            response = connection.getresponse()
            content = response.read()
            connection.close()
            return response.status, content

        yield ask


def test_only_its_own_page_gets_an_answer(ask, tmp_path):
    for path in ("/", "/wrong/", "/%C3%A9/", "/~x/", "/files/0-small.jpg", "/static/x"):
        assert ask(path)[0] == 403, path
    for host in ("example.test:{port}", "127.0.0.1.example.test:{port}", "127.0.0.1:1"):
        assert ask("/~/", Host=host)[0] == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        assert ask("/~/api/answer", ANSWER, Origin=origin)[0] == 403
    assert ask("/~/api/answer", ANSWER, **{"Content-Type": "text/plain"})[0] == 415
    assert ask("/~/api/learn")[0] == 405
    assert not (tmp_path / "answers.jsonl").exists()
    assert ask("/~/", Host="localhost:{port}")[0] == 200
    assert ask("/~/api/answer", ANSWER, Origin="http://127.0.0.1:{port}")[0] == 200
    assert (tmp_path / "answers.jsonl").exists()


def test_it_serves_the_pixels_of_its_photos_and_no_other_file(ask):
    for size, width in {"small": 480, "large": 2048, "full": 3000}.items():
        _, content = ask(f"/~/files/0-{size}.jpg")
        assert Image.open(io.BytesIO(content)).width == width
        assert b"private" not in content
    for name in ("1-full.jpg", "2-full.jpg", "-1-full.jpg", "a.jpg", "answers.jsonl", "../b.jpg", "..%2Fb.jpg"):
        assert ask(f"/~/files/{name}")[0] == 404, name


def test_a_bad_answer_is_refused_with_the_reason(ask, tmp_path):
    for old, new, reason in [
        ("[0]", "[7]", b"no such photo"),
        ("[0]", "[1]", b"not been read"),
        ("actor", "colour", b"no field"),
        ("dog", " ", b"Type a label"),
        ("accept", "confirm", b"model has just changed"),
        ("accept", "shred", b"no action"),
    ]:
        status, content = ask("/~/api/answer", ANSWER.replace(old, new))
        assert status == 400 and reason in content
    assert not (tmp_path / "answers.jsonl").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell script and a signal")
def test_the_command_opens_a_browser_and_stops_on_ctrl_c(review, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$1" > new && mv new opened\n', encoding="utf-8")
    browser.chmod(0o700)
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    process, address = review(*BAKERY, env=os.environ | {"BROWSER": str(browser)}, preexec_fn=heed_ctrl_c)
    for _ in range(300):
        time.sleep(0 if (tmp_path / "opened").exists() else 0.1)
    assert (tmp_path / "opened").read_text(encoding="utf-8").strip() == address
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_the_command_refuses_what_would_lose_or_misplace_data(run, paint, model, tmp_path):
    def refusal(*arguments):
        return run("review", *arguments, "--no-browser", status=2).stderr

    paint(tmp_path / "photos")
    assert "is for texts" in refusal("photos", "--time", "t")
    assert "is for photos" in refusal(*BAKERY, "--exclude", "x")
    assert "--records" in refusal(EXAMPLES / "notes.csv")
    assert "a.jsonl" in refusal("photos", "--answers", "a.csv")
    Path("s.jsonl").write_text('{"id": "a", "text": "x", "records": [{"k": "x"}]}\n' * 2, encoding="utf-8")
    assert "also an input" in refusal("s.jsonl", "--answers", "s.jsonl")
    assert "Two texts have the id 'a'" in refusal("s.jsonl")
    assert '"image"' in refusal("photos", "-m", model, "--answers", "s.jsonl")
    Path("a.safetensors").write_bytes(model.read_bytes())
    assert "Leave -m out" in refusal("photos", "-m", "a.safetensors", "--answers", "a.jsonl")
    Path("moved.jsonl").write_text('{"id": 0, "text": "Another", "aligned": [], "settled": true}', encoding="utf-8")
    assert "not the one that this answer was given for" in refusal(*BAKERY, "--answers", "moved.jsonl")
