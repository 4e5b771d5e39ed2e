"""The read-only pages, in headless Chromium, with real keys and clicks."""

import json
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

from tuplet import Aligner, Annotator, CandidateRanker, ChainCRF
from tuplet.io.model_file import BUILT_IN
from tuplet.photos import gallery
from tuplet.results.collection import Results

pytestmark = pytest.mark.heavy
expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "</script><b><!--<script>"


@pytest.fixture
def visit(open_page, tmp_path):
    """Opens a file, or a page's text."""

    def visit(name, text=None):
        if text is not None:
            (tmp_path / name).write_text(text, encoding="utf-8")
        return open_page((tmp_path / name).as_uri())

    return visit


def search(page, words):
    page.click("#search", click_count=3)
    page.keyboard.type(words)
    return page.inner_text("#count")


def test_the_gallery_filters_opens_a_photo_and_follows_back(run, visit, press, model, paint, tmp_path):
    paint(tmp_path / "new", "dog", 3)
    paint(tmp_path / "new", "cat", 2)[0].rename(tmp_path / "new/<b> #1.jpg")
    run("annotate", "new", "-m", model, "-o", "page.html")
    page = visit("page.html")
    page.get_by_role("button", name="sofa 2").click()
    assert page.inner_text("#count") == "2 of 5 photos"
    page.go_back()
    expect(page.locator("#count")).to_have_text("5 photos")

    press(page, "/", *"beaches", "ArrowDown", "ArrowRight", "Enter")
    assert (page.inner_text("#photo-name"), page.inner_text("#place")) == ("dog1.jpg", "2 of 3")
    assert page.locator("#stage img").bounding_box()["width"] > 700
    assert "dog" in page.locator(".label.held > :first-child").all_inner_texts()
    assert "chance that a caption" in page.inner_text("#details")
    press(page, "ArrowRight")
    page.reload()
    assert page.inner_text("#photo-name") == "dog2.jpg"
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    assert page.input_value("#search") == "beaches"


def test_the_gallery_is_searched_by_whole_words(visit, model, paint, tmp_path):
    one = Annotator(model).annotate(paint(tmp_path))

    def labelled(**labels):
        labels = dict.fromkeys(one[0]["fields"]) | labels
        return one[0] | {"tuples": [{"labels": labels, "probability": 0.9}], "fields": {name: [] for name in labels}}

    actors = ["cat", "puppy", "woman", "car", "東京タワー", HOSTILE]
    photos = [labelled(actor=actor) for actor in actors] + [labelled(predicate=verb) for verb in ("catch", "care")]
    page = visit("page.html", Results(photos, one.layout).to_html())
    wanted = {"cat": "cat", "Cats": "cat", "puppies": "puppy", "women": "woman", "catching": "catch", "cars": "car"}
    for typed, label in (wanted | {"東京": "東京タワー", "<b>": HOSTILE}).items():
        search(page, typed)
        assert page.locator(".labels").all_inner_texts() == [label], typed
    assert search(page, "pup") == "0 of 8 photos"
    page.get_by_role("button", name="puppy").click()
    assert page.inner_text("#count") == "1 of 8 photos"


def test_the_page_of_a_search_says_what_was_asked(run, visit, model, paint, tmp_path):
    paint(tmp_path / "new", "dog", 3)
    run("search", "new", "-m", model, "--actor", "dog", "--text", HOSTILE, "--not", "cat", "-k", 2, "-o", "found.html")
    page = visit("found.html")
    assert page.inner_text("h1") == f"Search for “{HOSTILE}”, actor dog, no cat"
    page.locator(".photo").last.click()
    assert page.inner_text("#place") == "2 of 2"


def test_more_photos_get_smaller_previews_and_open_from_their_files(run, visit, model, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PREVIEWS", 2)
    for name in ("a #1?.jpg", "b.jpg", "c.jpg"):
        Image.new("RGB", (900, 600), "red").save(tmp_path / name)
    run("annotate", ".", "-m", model, "-o", "pages/page.html")
    page = visit("pages/page.html")
    assert page.evaluate("[...document.querySelectorAll('.photo img')].map(img => img.naturalWidth)") == [112, 112, 900]
    page.locator(".photo").first.click()
    expect(page.locator("#stage img")).to_have_js_property("naturalWidth", 900)
    (tmp_path / "b.jpg").unlink()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#stage img")).to_have_js_property("naturalWidth", 112)


def test_a_thumbnail_carries_no_metadata(model, tmp_path):
    (exif := Image.Exif())[270] = "a secret"
    Image.new("RGB", (90, 90)).save(tmp_path / "a.jpg", exif=exif, xmp=b"a secret")
    page = Annotator(model).annotate(tmp_path).to_html()
    preview = b64decode(page.partition('"preview": "')[2].partition('"')[0])
    assert b"WEBP" in preview and b"secret" not in preview


def test_ten_thousand_items_are_drawn_as_they_are_reached(visit, press, model, paint, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PREVIEWS", 20)
    one = Annotator(model).annotate(paint(tmp_path))
    photos = Results((one[0] | {"uncertain": number % 10 == 0} for number in range(10_000)), one.layout)
    lines = Aligner().fit_align([{"text": f"purple{n}", "records": [{"n": n}, {"n": -1}]} for n in range(10_000)])
    page = visit("photos.html", photos.to_html())
    page.get_by_role("button", name="uncertain 1,000").click()
    assert page.inner_text("#count") == "1,000 of 10,000 photos"
    press(page, "End", "Enter")
    assert page.inner_text("#place") == "1,000 of 1,000"
    assert page.locator(".photo").count() < 100
    page = visit("lines.html", lines.to_html())
    assert search(page, "purple1") == "1 of 10,000 lines"


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_alignments_mark_the_words_and_start_with_the_least_certain(run, visit, press, tmp_path, method):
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
    page.go_back()
    expect(page.locator("#order")).to_have_value("doubt")
    assert [int(text.split("%")[0].split()[-1]) for text in page.locator(".line").all_inner_texts()] == certainties
    press(page, "/", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    expect(page.locator(".line").nth(1).locator(".candidate").nth(1)).to_be_focused()

    run("inspect", "m", "-o", "model.html")
    assert "melts" in visit("model.html").locator("tr", has_text=HOSTILE).first.inner_text()
    (tmp_path / "t.txt").write_text(f"It melts {HOSTILE}", encoding="utf-8")
    run("parse", "t.txt", "-m", "m", "-o", "parses.html")
    assert visit("parses.html").locator("td", has_text=HOSTILE).count() == 2


def test_a_notebook_shows_the_page_and_gets_a_data_frame(visit, model, paint, tmp_path):
    results = Annotator(model).annotate(paint(tmp_path, "cat", 2), k=3)
    frame = visit("notebook.html", results._repr_html_()).frame_locator("iframe")
    frame.locator(".photo").first.click()
    frame.get_by_label("Next photo").click()
    assert frame.locator("#photo-name").inner_text() == "cat1.jpg"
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


def test_a_models_page_names_its_data_and_folds_the_jargon_away(run, visit, model):
    run("inspect", model, "-o", "page.html")
    page = visit("page.html")
    text = page.inner_text("main")
    assert "45 photos, 45 captions" in text and "45 of your own photos" in text
    assert "Penalty" not in text
    page.get_by_text("Technical details").click()
    assert "Penalty" in page.inner_text("main")
    assert "Flickr8k" in run("inspect").stdout
