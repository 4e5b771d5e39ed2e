"""Reviewing photos, in headless Chromium, with real keys and clicks."""

import json
from pathlib import Path

import pytest

from tuplet import Annotator

HOSTILE = "</script><b>Rex"
ANSWERS = "photo-answers.jsonl"
pytestmark = pytest.mark.heavy
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture
def photos(paint, tmp_path):
    """cat0 to cat5, then dog0 to dog5."""
    paint(tmp_path / "photos", "cat", 6)
    paint(tmp_path / "photos", "dog", 6)


def test_answers_by_keyboard_survive_a_reload_a_second_tab_and_a_kill(review, open_page, press, rows, model, photos):
    def answers():
        return {Path(row.pop("image")).name: row for row in rows(ANSWERS)}

    process, address = review("photos", "-m", model)
    page, other = open_page(address), open_page(address)
    expect(page.locator(".labels").first).to_have_text("sleep · cat · sofa")
    press(page, "ArrowRight", "Enter", "n", "2")
    page.keyboard.type(HOSTILE)
    press(page, "Enter")
    expect(page.locator("#viewer .status")).to_contain_text(f"Saved · cat0.jpg: actor “{HOSTILE}”")
    assert answers() == {"cat0.jpg": {"actor": HOSTILE, "not": {"predicate": "sleep"}}}

    # With no pause between the keys, each acts on what the one before left.
    press(page, "ArrowRight", "Enter", "0", "ArrowRight", "y", "u")
    expect(page.locator("#viewer .status")).to_contain_text("Undone · cat3.jpg")
    assert list(answers()) == ["cat0.jpg", "cat1.jpg", "cat2.jpg"]
    assert answers()["cat1.jpg"] == {"predicate": "sleep", "actor": "cat", "locative": "sofa"}
    assert answers()["cat2.jpg"] == {"none": ["predicate"]}
    page.reload()
    expect(page.locator("#photo-name")).to_have_text("cat3.jpg")

    expect(other.locator(".labels").first).to_have_text(f"{HOSTILE} · sofa")
    other.locator(".photo").first.click()
    other.get_by_label("Type the predicate").click()
    other.keyboard.type("purr")
    other.get_by_label("Reject sofa").click()
    expect(other.locator("#viewer .status")).to_contain_text("Saved · cat0.jpg: not locative")
    process.kill()
    process.wait()
    assert answers()["cat0.jpg"] == {
        "actor": HOSTILE,
        "predicate": "purr",
        "not": {"predicate": "sleep", "locative": "sofa"},
    }
    other.get_by_label("Accept sofa").click()
    expect(other.locator("#viewer .status")).to_contain_text("Tuplet has stopped")
    expect(other.get_by_label("Accept sofa")).to_have_attribute("aria-pressed", "false")

    again = open_page(review("photos", "-m", model)[1])
    again.get_by_role("button", name="Answered 3").click()
    expect(again.locator(".labels")).to_have_text([f"purr · {HOSTILE}", "cat · sofa", "sleep · cat · sofa"])


def test_search_select_learn_and_train(review, open_page, press, run, crop, tmp_path):
    crop(tmp_path / "photos", "astronaut", 3)
    crop(tmp_path / "photos", "chelsea", 5)
    page = open_page(review("photos")[1])
    expect(page.locator(".labels")).to_have_count(8, timeout=300_000)
    page.get_by_label("Search by actor").click()
    press(page, *"cats", "Enter")
    expect(page.locator("#about")).to_contain_text("actor cats")
    expected = [Path(match["image"]).name for match in Annotator().search(tmp_path / "photos", actor="cats")]
    expect(page.locator(".photo .name")).to_have_text(expected)

    page.locator(".pick").nth(0).click()
    page.locator(".photo").nth(2).click(modifiers=["Shift"])
    press(page, "t", *"Chelsea", "Enter")
    expect(page.locator("footer .status")).to_contain_text("3 photos: actor “Chelsea”")
    press(page, "Escape", "l")
    expect(page.locator("#learnt")).to_contain_text("The model is in", timeout=300_000)
    assert "Learnt from 3 answers" in page.inner_text("#learnt") and "+Chelsea on 2" in page.inner_text("#learnt")
    page.get_by_role("button", name="See what changed").click()
    expect(page.locator(".photo .change")).to_contain_text(["+Chelsea", "+Chelsea"])
    page.go_back()
    expect(page.get_by_label("Search by actor")).to_have_value("cats")

    page.get_by_role("button", name="Queue").click()
    expect(page.locator("#about")).to_contain_text("5 photos whose answers")
    page.get_by_role("button", name="All").click()
    expect(page.locator(".labels")).to_have_count(8)
    press(page, "Home", "m")
    expect(page.locator("#about")).to_contain_text("photos like astronaut0.jpg")
    assert all("astronaut" in name for name in page.locator(".photo .name").all_inner_texts()[:3])

    run("train", "photos", "--tuples", ANSWERS, "-o", "trained")
    for learnt in ("trained", "photo-answers.safetensors"):
        result = json.loads(run("annotate", f"photos/{expected[4]}", "-m", learnt).stdout)
        assert result["tuples"][0]["labels"]["actor"] == "Chelsea"
