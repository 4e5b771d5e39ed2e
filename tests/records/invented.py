"""Invented scenarios and tables that several test files use."""

import random
from pathlib import Path

from tuplet.evaluation.records import alignment_scores

EXAMPLES = Path(__file__).parents[2] / "examples"

GOODS = dict(
    zip("ABCDEFGHIJKL", "apples bolts candles drums eggs figs gloves hats ink jam kites lamps".split(), strict=True)
)
DEPOTS = dict(zip("pqrstu", "north south east west harbour airport".split(), strict=True))


def warehouse(count, seed=0):
    """Codes say nothing of the words, so all must be learnt. Figs are never moved north."""
    draw = random.Random(seed)
    scenarios = []
    for number in range(count):
        records, sentences = [], []
        for code in draw.sample(list(GOODS), 4):
            if draw.random() < 0.5:
                depot = draw.choice([depot for depot in DEPOTS if (code, depot) != ("F", "p")])
                records.append({"type": "t1", "item": code, "to": depot})
                sentences.append(f"we moved the {GOODS[code]} to {DEPOTS[depot]}")
            else:
                records.append({"type": "t2", "item": code, "units": draw.randint(20, 900)})
                sentences.append(f"sold {records[-1]['units']} {GOODS[code]} today")
        gold = draw.sample(range(4), 1)
        text = sentences[gold[0]]
        if draw.random() < 0.15:
            text, gold = draw.choice(["lunch was late", "it is raining again", "who has my pen"]), []
        scenarios.append({"id": number, "text": text, "records": records, "gold": gold})
    return scenarios


def f1(answers, scenarios):
    return alignment_scores(zip(answers, [scenario["gold"] for scenario in scenarios], strict=True))["f1"]


def aligned(results):
    """Each line's aligned ids, sorted."""
    return [sorted(result["aligned"]) for result in results]


def words(count, seed=0):
    """Distinct nonsense words of four syllables."""
    draw = random.Random(seed)
    spelt = ("".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(4)) for _ in range(2 * count))
    return list(dict.fromkeys(spelt))[:count]


def tables(folder, texts, records):
    """Write t.csv and r.csv, and return their paths."""
    for name, content in (("t.csv", texts), ("r.csv", records)):
        (folder / name).write_text(content, encoding="utf-8")
    return folder / "t.csv", folder / "r.csv"
