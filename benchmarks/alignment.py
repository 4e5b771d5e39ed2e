"""Tables 2 to 4 of "Label Ranking under Ambiguous Supervision", and the default aligner beside today's alternatives."""

import random
from functools import cache
from itertools import chain

import numpy as np

from benchmarks.common import Score, cells, read, size
from benchmarks.text_peers import PEERS, best_rule, decided, tf_idf
from benchmarks.texts import answered, folds, games, gold_of, lines_of, part, sample, scores
from tuplet import Aligner

ROBOCUP = {"method": "arank", "negatives": 50, "C": 1e-2}
WEATHER = {"method": "arank", "negatives": 1, "C": 1e-5, "drop": {"mode": "--"}, "rule": "candidates"}
WIND = ["windSpeed", "windDir", "windChill"]


@cache
def data_sets():
    """Each is (training, scored) pairs. The first `choosing` pairs may choose settings, and `shown` are reported."""
    weather = part("weather", "train")
    return {
        "RoboCup, opaque": (folds(opaque=True), 2, slice(None)),
        "RoboCup, named": (folds(), 2, slice(None)),
        "Weather": ([(weather, part("weather", "dev")), (weather, part("weather", "test"))], 1, slice(1, 2)),
        "WebNLG dev": ([(part("webnlg", "train"), part("webnlg", "dev"))], 1, slice(None)),
    }


def pooled(pairs):
    return [scenario for _, scored in pairs for scenario in scored]


def across(pairs, **options):
    return [line for train, test in pairs for line in Aligner(**options).fit(train).stream(test)]


@cache
def default(name):
    pairs, _, shown = data_sets()[name]
    return pooled(pairs[shown]), across(pairs[shown])


def at_random(scenarios, drop=None):
    shuffler, found = random.Random(0), []
    for scenario in scenarios:
        kept = [n for n, record in enumerate(scenario["records"]) if not drop or record.get("mode") != drop]
        found += [((ranked := shuffler.sample(kept, len(kept)))[:1], ranked) for _ in lines_of(scenario)]
    return found


def second_paper():
    robocup, train, test = pooled(folds(opaque=True)), part("weather", "train"), part("weather", "test")

    def row(data, system, scenarios, answers, quoted):
        return {"Data": data, "System": system} | cells(scores(scenarios, answers)) | {"Quoted from the paper": quoted}

    def arank_on_weather(train, quoted):
        aligner = Aligner(**WEATHER, together=WIND).fit(train)
        first = row("Weather", "ARank, candidate-set rule", test, answered(aligner.stream(test)), quoted[0])
        aligner.ranker_options.rule = "full"
        return [first, row("Weather", "ARank, full-ranking rule", test, answered(aligner.stream(test)), quoted[1])]

    def only_quoted(data, system, quoted):
        return {"Data": data, "System": system, "Quoted from the paper": quoted}

    held_out = [
        row("RoboCup", "Random", robocup, at_random(robocup), "F1 48.0, top-k 59.0"),
        only_quoted("RoboCup", "Krisper", "F1 67.0"),
        only_quoted("RoboCup", "Liang and others", "F1 75.7"),
        row("RoboCup", "ARank", robocup, answered(across(folds(opaque=True), **ROBOCUP)), "F1 83.0, top-k 91.9"),
        row("RoboCup", "Tuplet's default", robocup, answered(default("RoboCup, opaque")[1]), ""),
        row("Weather", "Random", test, at_random(test, drop="--"), "top-k 9.6"),
        *arank_on_weather(train, ["F1 76.4, top-k 75.7", ""]),
        row("Weather", "Tuplet's default", test, answered(default("Weather")[1]), ""),
    ]
    every, lines = test + part("weather", "dev") + train, sum(len(scenario["text"]) for scenario in test)
    ours = answered(line for _, line in zip(range(lines), Aligner().fit_stream(every), strict=False))
    on_all = [
        row("RoboCup", "ARank", robocup, answered(Aligner(**ROBOCUP).fit_stream(robocup)), "83.7 [76.6 / 92.3]"),
        only_quoted("RoboCup", "Liang and others", "80.5 [77.3 / 84.0]"),
        row("RoboCup", "Tuplet's default", robocup, answered(Aligner().fit_stream(robocup)), ""),
        *arank_on_weather(every, ["76.6 [78.0 / 75.3]", "72.4 [recall 68.8]"]),
        only_quoted("Weather", "Liang and others", "75.0 [76.3 / 73.8]"),
        row("Weather", "Tuplet's default", test, ours, ""),
    ]
    return {"tables 2 and 3": held_out, "table 4": on_all}


def _hinted(by_line, scenarios):
    """The paper's hint for Weather: a record whose mode is -- is no candidate."""
    dropped = [np.array([r.get("mode") == "--" for r in s["records"]], bool) for s in scenarios for _ in lines_of(s)]
    return [np.where(out, -np.inf, row) for row, out in zip(by_line, dropped, strict=True)]


def tuned(peer, pairs, choosing, shown):
    """A peer's answers under the setting and the rule that do best, with gold in view, on the choosing pairs."""
    fitted = {id(train): train for train, _ in pairs}
    fitted = {key: peer(train) for key, train in fitted.items()}
    found = [fitted[id(train)](test) for train, test in pairs]
    for (_, test), settings in zip(pairs, found, strict=True):
        if any("mode" in record for record in pairs[0][1][0]["records"]):
            settings |= {f"{name}, with the hint": _hinted(by_line, test) for name, by_line in settings.items()}

    def lines(setting, some):
        return list(chain.from_iterable(settings[setting] for settings in found[some]))

    rules = {name: best_rule(pooled(pairs[:choosing]), lines(name, slice(choosing))) for name in found[0]}
    best = max(rules, key=lambda name: rules[name][0])
    return decided(lines(best, shown), rules[best][1]), f"{best}; up to {rules[best][1][0]} a line"


def text_alternatives():
    table = []
    for name, (pairs, choosing, shown) in data_sets().items():
        for system, peer in PEERS.items():
            answers, setting = tuned(peer, pairs, choosing, shown)
            f1 = scores(pooled(pairs[shown]), answers)["F1"]
            table.append({"Data": name, "System": system, "F1": f1.cell, "Setting": setting})
    return {"text alternatives": table}


def held_out_texts():
    details = []
    for name in data_sets():
        scenarios, alignments = default(name)
        details.append(detail(name, scenarios, alignments))
        if name.startswith("RoboCup"):
            first = sum(map(len, games()[:2]))
            details.append(detail(f"{name}, 2003–04", scenarios[first:], alignments[first:]))
    details += [
        detail(f"RoboCup {year} alone", game, Aligner().fit_align(game)) for year, game in enumerate(games(), 2001)
    ]
    return {"aligner": details}


def detail(name, scenarios, alignments):
    gold = [ids for scenario in scenarios for ids in gold_of(scenario)]
    near = [
        [c["id"] in ids for c in line["candidates"] if 0.85 <= c["probability"] <= 0.95]
        for line, ids in zip(alignments, gold, strict=True)
    ]
    right = Score.ratio([sum(line) for line in near], [len(line) for line in near])
    found = scores(scenarios, answered(alignments))
    return {"Data": name} | cells(
        {"F1": found["F1"], "Top-k accuracy": found["Top-k accuracy"], "Right, of links given 0.85–0.95": right}
    )


def text_curves():
    rows = []
    for name, counts in (
        ("RoboCup, named", [50, 150, 400, 1200]),
        ("Weather", [50, 150, 400, 1200, 3000]),
        ("WebNLG dev", [50, 150, 400, 1200, 4500]),
    ):
        pairs, choosing, shown = data_sets()[name]
        for count in size(counts, [20]):
            samples = {id(train): sample(train, count) for train, _ in pairs}
            some = [(samples[id(train)], test) for train, test in pairs]
            systems = {
                "Tuplet": answered(across(some[shown])),
                "TF-IDF matching": tuned(tf_idf, some, choosing, shown)[0],
            }
            rows += [
                {
                    "Data": name,
                    "Scenarios": count,
                    "System": system,
                    "F1": scores(pooled(some[shown]), answers)["F1"].cell,
                }
                for system, answers in systems.items()
            ]
    train, test = part("weather", "train"), part("weather", "test")
    spread = {
        f"Sample {seed + 1}": scores(test, answered(across([(sample(train, 3000, seed), test)])))["F1"]
        for seed in range(size(4, 1))
    }
    return {"text curve": rows, "samples": [cells(spread)]}


def parse():
    meanings, hits, refusals = {row["id"]: row["record"] for row in read("robocup/meanings.jsonl")}, [], []
    for train, game in folds():
        parsed = Aligner().fit(train).parse([scenario["text"] for scenario in game])
        best = {s["id"]: records[0]["record"] if records else None for s, records in zip(game, parsed, strict=True)}
        hits.append([record == meanings[name] for name, record in best.items() if name in meanings])
        refusals.append([record is None for name, record in best.items() if name not in meanings])
    parts = {
        "Exact records, all four games": hits,
        "2003–04": hits[2:],
        "No record, of lines with no meaning": refusals,
    }
    return {"parse": [cells({name: Score.ratio(np.concatenate(some)) for name, some in parts.items()})]}
