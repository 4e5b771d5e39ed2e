"""The pages, in headless Chromium."""

import json
import shutil
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

from tuplet import Aligner, Annotator, CandidateRanker, ChainCRF
from tuplet.io.model_file import BUILT_IN
from tuplet.io.results import Results

HOSTILE = "</script><b><!--<script>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file, or a page's text. Afterwards there must be no error, no request, and no user's text as markup."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1200, "height": 800}), []
    context.set_default_timeout(20_000)
    context.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or problems.append(sent.url))

    def visit(name, text=None):
        if text is not None:
            (tmp_path / name).write_text(text, encoding="utf-8")
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.goto((tmp_path / name).as_uri())
        return page

    yield visit
    for page in context.pages:
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert [frame.locator("b").count() for frame in page.frames] == [0] * len(page.frames)
    context.close()
    assert not problems


def test_the_gallery_filters_and_its_corrections_train(run, visit, model, archive, clip, paint, tmp_path):
    paint(tmp_path / "new", "dog", 3)
    paint(tmp_path / "new", "cat", 2)[0].rename(tmp_path / "new/<b>.jpg")
    run("annotate", "new", "-m", model, "-o", "page.html")
    page = visit("page.html")
    assert page.evaluate("[...document.querySelectorAll('.photo img')].map(image => image.naturalWidth)") == [80] * 5
    page.get_by_role("button", name="sofa 2").click()
    assert page.inner_text("#count") == "2 of 5 photos"
    page.get_by_role("button", name="sofa 2").click()
    for key in ("/", "b", "e", "a", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#photo-name") == "new/dog1.jpg"
    page.get_by_label("actor").fill(HOSTILE)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close").press("Enter")
    assert f"run · {HOSTILE} · beach" in page.inner_text(".photo.corrected")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "corrections.jsonl")
    options = "--captions", archive / "captions.csv", "--tuples", "corrections.jsonl", "--encoder", clip
    run("train", archive / "photos/cat0.jpg", "new/dog1.jpg", *options, "-o", "m")
    assert HOSTILE in Annotator("m").model.fields["actor"].members

    run("annotate", "new", "-m", "m", "-k", 9, "-o", "again.html")
    assert HOSTILE in visit("again.html").inner_text("#list")
    run("inspect", "m", "-o", "model.html")
    assert HOSTILE in visit("model.html").inner_text("main")
    run("search", "new", "-m", model, "--actor", "dog", "-k", 2, "-o", "found.html")
    assert visit("found.html").locator(".photo").count() == 2


def test_a_thumbnail_carries_no_metadata(model, tmp_path):
    (exif := Image.Exif())[270] = "a secret"
    Image.new("RGB", (90, 90)).save(tmp_path / "a.jpg", exif=exif, xmp=b"a secret")
    page = Annotator(model).annotate(tmp_path).to_html()
    assert b"secret" not in b64decode(page.partition('"thumbnail": "')[2].partition('"')[0])


def test_ten_thousand_items_are_drawn_as_they_are_reached(visit, model, paint, tmp_path):
    one = Annotator(model).annotate(paint(tmp_path))
    photos = Results((one[0] | {"uncertain": number % 10 == 0} for number in range(10_000)), one.layout)
    lines = Aligner().fit_align([{"text": f"line {n}", "records": [{"n": n}, {"n": -1}]} for n in range(10_000)])
    page = visit("photos.html", photos.to_html())
    page.get_by_role("button", name="uncertain 1,000").click()
    assert (page.inner_text("#count"), page.locator(".photo").count()) == ("1,000 of 10,000 photos", 48)
    page.keyboard.press("End")
    page.wait_for_selector(".photo >> nth=60")
    page = visit("lines.html", lines.to_html())
    page.fill("#search", "9999")
    assert page.inner_text("#count") == "1 of 10,000 lines"


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_alignments_mark_the_words_and_start_with_the_least_certain(run, visit, tmp_path, method):
    random, kinds = np.random.default_rng(0), {"a": "burns", "b": "leaks", "c": "stalls", HOSTILE: "melts"}
    scenarios = [
        {"text": f"😀 It {kinds[first]}, {HOSTILE}", "records": [{"type": first}, {"type": other}]}
        for first, other in (random.permutation(list(kinds))[:2].tolist() for _ in range(200))
    ]
    scenarios.append({"id": "vague", "text": "It burns, or it leaks", "records": [{"type": "a"}, {"type": "b"}]})
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, scenarios)), encoding="utf-8")
    run("align", "s.jsonl", "--method", method, "--save", "m", "-o", "page.html")
    page = visit("page.html")
    certainties = [int(text.split("%")[0].split()[-1]) for text in page.locator(".line").all_inner_texts()]
    assert certainties == sorted(certainties) != certainties[::-1]
    page.select_option("#order", "given")
    first = page.locator(".line").first
    assert first.locator("p").inner_text() == scenarios[0]["text"]
    assert first.locator("mark").all_inner_texts() == [kinds[scenarios[0]["records"][0]["type"]]]
    assert "#0" in first.locator(".chosen").inner_text()

    run("inspect", "m", "-o", "model.html")
    assert "melts" in visit("model.html").locator("tr", has_text=HOSTILE).first.inner_text()
    (tmp_path / "t.txt").write_text(f"It melts {HOSTILE}", encoding="utf-8")
    run("parse", "t.txt", "-m", "m", "-o", "parses.html")
    assert visit("parses.html").locator("td", has_text=HOSTILE).count() == 2


def test_a_notebook_shows_the_page_and_gets_a_data_frame(visit, model, paint, tmp_path):
    results = Annotator(model).annotate(paint(tmp_path, "cat", 2), k=3)
    frame = visit("notebook.html", results._repr_html_()).frame_locator("iframe")
    frame.locator(".photo").first.click()
    frame.locator("#add").click()
    assert frame.locator("#download").inner_text() == "Download 1 correction"
    assert results.to_pandas().query("rank == 1")["actor"].tolist() == ["cat", "cat"]


def test_inspect_describes_every_kind(run, visit):
    X = np.random.default_rng(0).normal(size=(300, 6))
    ChainCRF("nuclear", c1=20.0).fit(X, np.digitize(X[:, :2], [-1, 0, 1])).save("crf")
    CandidateRanker().fit(X, np.digitize(X[:, 0], [-1, 0, 1])).save("ranker")
    tables = {table["title"]: table["rows"] for table in json.loads(run("inspect", "crf").stdout)["tables"]}
    assert tables["Ranks"][0][:3] == ["W, 0", "6 × 4", 1]
    assert tables["Labels: 0"][0] == ["0", "1, 2, 3"]
    assert "MiniLM" in run("inspect", BUILT_IN / "extractor.safetensors").stdout
    run("inspect", "ranker", "-o", "page.html")
    assert sorted(visit("page.html").locator(".map text").all_text_contents()) == list("0123")
