"""Reviewing texts, in headless Chromium, with real keys and clicks."""

import csv
import json
from pathlib import Path

import pytest

from tuplet import load
from tuplet.progress import SILENT
from tuplet.review.text_library import TextLibrary
from tuplet.review.texts import TextSession

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
BAKERY = EXAMPLES / "notes.csv", "--records", EXAMPLES / "events.csv", "--time", "time", "--before", "30m"
HOSTILE = "</script><b>=1+1"
pytestmark = pytest.mark.heavy
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def test_links_are_settled_by_keyboard_exported_and_obeyed_by_align(review, open_page, press, rows, run):
    page = open_page(review(*BAKERY)[1])
    page.get_by_role("button", name="All").click()
    expect(page.locator("#text")).to_contain_text("Oven door jammed")
    # Accept; none; a record outside the window; skip; swap two links; and an answer that is undone.
    press(page, "Enter", "n", "f", *"proofer", "Enter", "Enter", "ArrowRight", "1", "ArrowDown", "ArrowDown", " ")
    press(page, "Enter", "n", "u")
    expect(page.locator(".status")).to_have_text("Undone · Text 5: no record")
    settled = {0: [1], 1: [], 2: [9], 4: [7]}
    assert {row["id"]: row["aligned"] for row in rows("notes-answers.jsonl") if row["settled"]} == settled
    expect(page.locator("#accept")).to_contain_text("Accept 2 links")

    page.reload()
    expect(page.locator("#text")).to_contain_text("The freezer alarm")
    page.go_back()
    expect(page.locator("#text")).to_have_text("Closing up")
    page.get_by_role("button", name="Twelve kg").click()
    expect(page.locator("#verdict")).to_have_text("✓ Your answer")

    press(page, "e")
    with page.expect_download() as download:
        press(page, "Enter")
    with Path(download.value.path()).open(encoding="utf-8") as file:
        exported = [(row["id"], row["record_id"]) for row in csv.DictReader(file)]
    assert exported[:5] == [("0", "1"), ("1", ""), ("2", "9"), ("3", "4"), ("4", "7")]
    results = map(json.loads, run("align", *BAKERY, "--known", "notes-answers.jsonl").stdout.splitlines())
    assert {result["id"]: result["aligned"] for result in results if result["id"] in settled} == settled


def test_learn_moves_other_lines_and_saves_a_model(review, open_page, press, run, tmp_path):
    """Nothing but answers can say that a line which spells a record's city is not about it."""
    cities = "Oslo Lima Quito Paris Cairo Delhi Tokyo Perth".split()
    with (tmp_path / "s.jsonl").open("w", encoding="utf-8") as file:
        for number in range(160):
            city, other = cities[number % 8], cities[(number + 1 + number // 8 % 7) % 8]
            records = [{"type": "rumour", "city": city}, {"type": "flight", "city": city}, {"city": other + HOSTILE}]
            file.write(
                json.dumps({"id": f"t{number}", "text": f"Landed in {city} {HOSTILE}", "records": records}) + "\n"
            )
    page = open_page(review("s.jsonl", "--answers", "mine/a.jsonl")[1])
    expect(page.locator("#text")).to_contain_text(HOSTILE)
    for answered in range(1, 13):
        for row in page.get_by_role("checkbox").all():
            if (row.get_attribute("aria-checked") == "true") != ("flight" in row.inner_text()):
                row.click()
        name = page.inner_text("#line-name")
        page.click("#accept")
        expect(page.locator("#answered")).to_have_text(str(answered))
        expect(page.locator("#line-name")).not_to_have_text(name)
    press(page, "l")
    expect(page.locator("#learnt")).to_contain_text("Learnt from 12 answers. Of the 148 other lines")
    page.get_by_role("button", name="See what changed").click()
    expect(page.locator("#verdict")).to_contain_text("Before learning")
    expect(page.locator(".candidate.chosen")).to_contain_text(["flight"])
    expect(page.locator("#learnt")).to_contain_text("The model is in")
    results = map(json.loads, run("align", "s.jsonl", "-m", "mine/a.safetensors").stdout.splitlines())
    assert sum(result["aligned"] == [1] for result in results) > 140
    assert "s.jsonl" in run("inspect", "mine/a.safetensors").stdout

    press(page, "/", *"oslo", "Enter")
    expect(page.locator("#about")).to_have_text("1 of 20 lines")


def test_answers_teach_a_new_aligner_in_place_of_a_saved_one(run, tmp_path):
    options = {"time": "time", "before": "30m"}
    run("align", *BAKERY, "--save", "saved")
    texts = TextLibrary([BAKERY[0]], BAKERY[2], options | {"model": "saved"}, SILENT)
    session = TextSession(texts, tmp_path / "a.jsonl", SILENT)
    session.answer({"numbers": [3], "aligned": []})
    assert "a new one" in session.refit(session.answers.read(), SILENT).summary
    session.save_model()
    assert load("a.safetensors").data == ["notes.csv", "events.csv"]
    session.answers.undo()
    assert session.items([3])[0]["aligned"] == ["4"]
