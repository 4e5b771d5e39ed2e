"""The default aligner on RoboCup, Weather and WebNLG, beside today's alternatives."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.common import Score, cells, read, size
from benchmarks.text_peers import PEERS, best_rule, decided, tf_idf
from benchmarks.texts import answered, folds, games, gold_of, lines_of, part, sample, scores
from tuplet import Aligner


@dataclass
class DataSet:
    splits: list[tuple[list, list]]  # (training scenarios, scored scenarios)
    choosing: slice  # the splits on which a peer's settings are chosen
    reported: slice

    def sampled(self, count):
        """With fewer training scenarios. Splits that shared them still do."""
        samples = {id(train): sample(train, count) for train, _ in self.splits}
        return replace(self, splits=[(samples[id(train)], scored) for train, scored in self.splits])

    def f1(self, answers):
        return scores(pooled(self.splits[self.reported]), answers)["F1"].cell


@cache
def data_sets():
    weather = part("weather", "train")
    weather_splits = [(weather, part("weather", "dev")), (weather, part("weather", "test"))]
    webnlg_splits = [(part("webnlg", "train"), part("webnlg", "dev"))]
    return {
        "RoboCup, opaque": DataSet(folds(opaque=True), choosing=slice(2), reported=slice(None)),
        "RoboCup, named": DataSet(folds(), choosing=slice(2), reported=slice(None)),
        "Weather": DataSet(weather_splits, choosing=slice(1), reported=slice(1, 2)),
        "WebNLG dev": DataSet(webnlg_splits, choosing=slice(1), reported=slice(None)),
    }


def pooled(splits):
    """The scored scenarios of them all."""
    return [scenario for _, scored in splits for scenario in scored]


def across(splits, **options):
    """The alignments of `pooled(splits)`, each by an aligner that learnt from its own split."""
    alignments = []
    for train, scored in splits:
        alignments += Aligner(**options).fit(train).stream(scored)
    return alignments


@cache
def default(name):
    """A data set's reported scenarios, and the default aligner's results for them."""
    data_set = data_sets()[name]
    splits = data_set.splits[data_set.reported]
    return pooled(splits), across(splits)


def held_out_texts():
    rows = []
    for name in data_sets():
        scenarios, alignments = default(name)
        rows.append(_held_out_row(name, scenarios, alignments))
        if name.startswith("RoboCup"):
            untouched = slice(len(games()[0]) + len(games()[1]), None)
            rows.append(_held_out_row(f"{name}, 2003–04", scenarios[untouched], alignments[untouched]))
    for year, game in enumerate(games(), start=2001):
        rows.append(_held_out_row(f"RoboCup {year} alone", game, Aligner().fit_align(game)))
    return {"aligner": rows}


def _held_out_row(name, scenarios, alignments):
    gold = [ids for scenario in scenarios for ids in gold_of(scenario)]
    right, given = [], []
    for line, ids in zip(alignments, gold, strict=True):
        links = [candidate["id"] for candidate in line["candidates"] if 0.85 <= candidate["probability"] <= 0.95]
        right.append(sum(link in ids for link in links))
        given.append(len(links))
    measured = scores(scenarios, answered(alignments))
    shown = {
        "F1": measured["F1"],
        "Top-k accuracy": measured["Top-k accuracy"],
        "Right, of links given 0.85–0.95": Score.ratio(right, given),
    }
    return {"Data": name} | cells(shown)


def text_alternatives():
    rows = []
    for name, data_set in data_sets().items():
        for system, peer in PEERS.items():
            answers, setting = _tuned(peer, data_set)
            rows.append({"Data": name, "System": system, "F1": data_set.f1(answers), "Setting": setting})
    return {"text alternatives": rows}


def _tuned(peer, data_set):
    """A peer's answers under the setting and the rule that do best with gold in view, and that setting."""
    by_split = _peer_scores(peer, data_set.splits)

    def line_scores(setting, splits):
        return [line for by_setting in by_split[splits] for line in by_setting[setting]]

    choosing = pooled(data_set.splits[data_set.choosing])
    tried = {setting: best_rule(choosing, line_scores(setting, data_set.choosing)) for setting in by_split[0]}
    best = max(tried, key=lambda setting: tried[setting][0])
    _, rule = tried[best]
    return decided(line_scores(best, data_set.reported), rule), f"{best}; up to {rule.most} a line"


def _peer_scores(peer, splits):
    """For each split, the scores of its lines' records under each of the peer's settings."""
    is_weather = any("mode" in record for record in pooled(splits)[0]["records"])
    fitted, by_split = {}, []
    for train, scored in splits:
        if id(train) not in fitted:
            fitted[id(train)] = peer(train)
        by_setting = fitted[id(train)](scored)
        if is_weather:
            by_setting |= {f"{name}, with the hint": _hinted(lines, scored) for name, lines in by_setting.items()}
        by_split.append(by_setting)
    return by_split


def _hinted(line_scores, scenarios):
    """The paper's hint for Weather: a record whose mode is -- is no candidate."""
    dropped = []
    for scenario in scenarios:
        has_no_mode = np.array([record.get("mode") == "--" for record in scenario["records"]], bool)
        dropped += [has_no_mode] * len(lines_of(scenario))
    return [np.where(mask, -np.inf, row) for row, mask in zip(line_scores, dropped, strict=True)]


def text_curves():
    sizes = {
        "RoboCup, named": [50, 150, 400, 1200],
        "Weather": [50, 150, 400, 1200, 3000],
        "WebNLG dev": [50, 150, 400, 1200, 4500],
    }
    rows = []
    for name, counts in sizes.items():
        for count in size(counts, [20]):
            data_set = data_sets()[name].sampled(count)
            systems = {
                "Tuplet": answered(across(data_set.splits[data_set.reported])),
                "TF-IDF matching": _tuned(tf_idf, data_set)[0],
            }
            for system, answers in systems.items():
                rows.append({"Data": name, "Scenarios": count, "System": system, "F1": data_set.f1(answers)})

    train, test = part("weather", "train"), part("weather", "test")
    samples = {}
    for seed in range(size(4, 1)):
        alignments = across([(sample(train, 3000, seed), test)])
        samples[f"Sample {seed + 1}"] = scores(test, answered(alignments))["F1"]
    return {"text curve": rows, "samples": [cells(samples)]}


def parse():
    meanings = {row["id"]: row["record"] for row in read("robocup/meanings.jsonl")}
    hits, refusals = [], []  # a list for each game
    for train, game in folds():
        parses = Aligner().fit(train).parse([scenario["text"] for scenario in game])
        best = {}
        for scenario, records in zip(game, parses, strict=True):
            best[scenario["id"]] = records[0]["record"] if records else None
        hits.append([record == meanings[name] for name, record in best.items() if name in meanings])
        refusals.append([record is None for name, record in best.items() if name not in meanings])
    measured = {
        "Exact records, all four games": Score.ratio(np.concatenate(hits)),
        "2003–04": Score.ratio(np.concatenate(hits[2:])),
        "No record, of lines with no meaning": Score.ratio(np.concatenate(refusals)),
    }
    return {"parse": [cells(measured)]}
