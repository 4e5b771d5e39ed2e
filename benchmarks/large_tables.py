"""Time and memory on whole catalogues, wide joins and wide records, all invented."""

import csv
import random
import string
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from faker.providers.color import Provider as Colours
from faker.providers.lorem.en_US import Provider as Lorem
from faker.providers.person.en_US import Provider as People

from benchmarks.common import Score, python, size, tuplet, write_table

PEERS = {"tf_idf": "TF-IDF with `sparse_dot_topn`", "bm25": "`bm25s`", "fuzzy_join": "`skrub.fuzzy_join`"}


def products(count, draw):
    brands, colours = list(People.last_names), list(Colours.all_colors)
    return [
        {
            "brand": draw.choice(brands),
            "name": " ".join(draw.choices(Lorem.word_list, k=draw.randint(2, 5))),
            "model": f"{''.join(draw.choices(string.ascii_uppercase, k=2))}-{draw.randint(100, 9999)}",
            "colour": draw.choice(colours),
            "price": f"{draw.uniform(3, 900):.2f}",
        }
        for _ in range(count)
    ]


def mention(product, draw):
    """Most of a product's words, now and then mistyped, among a few others."""
    words = [product["brand"], *(word for word in product["name"].split() if draw.random() < 0.8)]
    model = product["model"].replace("-", draw.choice(["", "-"]))
    words += [detail for detail in (model, product["colour"]) if draw.random() < 0.5]
    words = [word[:3] + word[4:] if word.isalpha() and draw.random() < 0.05 else word for word in words]
    return " ".join([draw.choice(["ordered the", "looking for a", "returned my", "is there a"]), *words, "last week"])


def right_share(path, wanted):
    """The percentage of texts whose first link is the wanted row."""
    with path.open(encoding="utf-8", newline="") as file:
        first = {row["id"]: row["record_id"] for row in reversed(list(csv.DictReader(file)))}
    return Score.ratio([first[str(text)] == str(row) for text, row in enumerate(wanted)]).cell


def whole_catalogue():
    draw = random.Random(0)
    rows = products(size(100_000, 400), draw)
    wanted = draw.choices(range(len(rows)), k=size(10_000, 40))
    with tempfile.TemporaryDirectory() as name:
        texts = write_table(Path(name, "texts.csv"), [{"text": mention(rows[row], draw)} for row in wanted])
        catalogue, output = write_table(Path(name, "rows.csv"), rows), Path(name, "links.csv")
        runs = {"Tuplet": (*tuplet("align", texts, "--records", catalogue, "-o", output), right_share(output, wanted))}
        for peer, label in PEERS.items():
            measured = python("-m", "benchmarks.catalogue_peers", peer, texts, catalogue, output)
            runs[label] = (*measured, right_share(output, wanted))
    columns = "Seconds", "GB", "Texts given their row, %"
    return {"whole catalogue": [{"System": name} | dict(zip(columns, run, strict=True)) for name, run in runs.items()]}


def wide_tables():
    with tempfile.TemporaryDirectory() as name:
        return {"wide tables": [_wide_join(Path(name)), *_wide_records(Path(name))]}


def _row(work, folder, wanted, *options):
    output = folder / "links.csv"
    seconds, memory = tuplet("align", folder / "texts.csv", "--records", folder / "rows.csv", *options, "-o", output)
    return {"Work": work, "Seconds": seconds, "GB": memory, "Texts given their row, %": right_share(output, wanted)}


def _wide_join(folder):
    draw, start = random.Random(0), datetime(2025, 1, 1)
    rows = products(size(100_000, 400), draw)
    for row in rows:
        row["time"] = start + timedelta(seconds=draw.randrange(size(100, 4) * 86_400))
    wanted = draw.choices(range(len(rows)), k=size(20_000, 40))
    texts = [
        {"time": rows[row]["time"] + timedelta(hours=draw.randrange(72)), "text": mention(rows[row], draw)}
        for row in wanted
    ]
    write_table(folder / "rows.csv", rows)
    write_table(folder / "texts.csv", texts)
    work = "20,000 texts within `--before 3d` of 100,000 records: 3,000 candidates each"
    return _row(work, folder, wanted, "--time", "time", "--before", "3d")


def _wide_records(folder):
    draw, rows, texts = random.Random(0), [], []
    values = [draw.sample(Lorem.word_list, 20) for _ in range(100)]
    for day in range(size(1000, 4)):
        for _ in range(10):
            readings = {f"reading{field}": draw.randint(0, 999) for field in range(100)}
            rows.append({"day": day} | {f"state{n}": draw.choice(words) for n, words in enumerate(values)} | readings)
        texts.append({"day": day, "text": "It was {state7} and {state31}, at {reading5}".format(**rows[10 * day])})
    write_table(folder / "rows.csv", rows)
    write_table(folder / "texts.csv", texts)
    work, wanted = "1,000 texts, each beside 10 records of 200 fields", range(0, len(rows), 10)
    return [
        _row(work, folder, wanted, "--on", "day"),
        _row("The same, with `--save`", folder, wanted, "--on", "day", "--save", folder / "model"),
    ]
