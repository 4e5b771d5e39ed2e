"""Tables 2 to 4 of "Label Ranking under Ambiguous Supervision for Learning Semantic Correspondences"."""

import random
from itertools import islice

from benchmarks.alignment import across, default, pooled
from benchmarks.common import cells
from benchmarks.texts import answered, folds, lines_of, part, scores
from tuplet import Aligner

# The paper's settings.
ROBOCUP = {"method": "arank", "negatives": 50, "C": 1e-2}
WEATHER = {
    "method": "arank",
    "negatives": 1,
    "C": 1e-5,
    "drop": {"mode": "--"},
    "rule": "candidates",
    "together": ["windSpeed", "windDir", "windChill"],
}


def second_paper():
    return {"tables 2 and 3": _on_held_out_texts(), "table 4": _trained_on_all_texts()}


def _on_held_out_texts():
    robocup = pooled(folds(opaque=True))
    weather = part("weather", "test")
    return [
        _row("RoboCup", "Random", robocup, _at_random(robocup), "F1 48.0, top-k 59.0"),
        _quoted_row("RoboCup", "Krisper", "F1 67.0"),
        _quoted_row("RoboCup", "Liang and others", "F1 75.7"),
        _row("RoboCup", "ARank", robocup, answered(across(folds(opaque=True), **ROBOCUP)), "F1 83.0, top-k 91.9"),
        _row("RoboCup", "Tuplet's default", robocup, answered(default("RoboCup, opaque")[1])),
        _row("Weather", "Random", weather, _at_random(weather), "top-k 9.6"),
        *_arank_on_weather(part("weather", "train"), quoted=["F1 76.4, top-k 75.7", ""]),
        _row("Weather", "Tuplet's default", weather, answered(default("Weather")[1])),
    ]


def _trained_on_all_texts():
    robocup = pooled(folds(opaque=True))
    weather = part("weather", "test")
    all_weather = weather + part("weather", "dev") + part("weather", "train")
    test_lines = sum(len(scenario["text"]) for scenario in weather)
    by_default = answered(islice(Aligner().fit_stream(all_weather), test_lines))
    return [
        _row("RoboCup", "ARank", robocup, answered(Aligner(**ROBOCUP).fit_stream(robocup)), "83.7 [76.6 / 92.3]"),
        _quoted_row("RoboCup", "Liang and others", "80.5 [77.3 / 84.0]"),
        _row("RoboCup", "Tuplet's default", robocup, answered(Aligner().fit_stream(robocup))),
        *_arank_on_weather(all_weather, quoted=["76.6 [78.0 / 75.3]", "72.4 [recall 68.8]"]),
        _quoted_row("Weather", "Liang and others", "75.0 [76.3 / 73.8]"),
        _row("Weather", "Tuplet's default", weather, by_default),
    ]


def _arank_on_weather(train, quoted):
    """One model under each of the paper's two rules."""
    test = part("weather", "test")
    aligner = Aligner(**WEATHER).fit(train)
    by_candidates = answered(aligner.stream(test))
    aligner.ranker_options.rule = "full"
    by_full_ranking = answered(aligner.stream(test))
    return [
        _row("Weather", "ARank, candidate-set rule", test, by_candidates, quoted[0]),
        _row("Weather", "ARank, full-ranking rule", test, by_full_ranking, quoted[1]),
    ]


def _at_random(scenarios):
    """Each line takes one candidate. As in the paper, a Weather record whose mode is -- is none."""
    shuffler = random.Random(0)
    answers = []
    for scenario in scenarios:
        candidates = [number for number, record in enumerate(scenario["records"]) if record.get("mode") != "--"]
        for _ in lines_of(scenario):
            ranked = shuffler.sample(candidates, len(candidates))
            answers.append((ranked[:1], ranked))
    return answers


def _row(data, system, scenarios, answers, quoted=""):
    return {"Data": data, "System": system} | cells(scores(scenarios, answers)) | {"Quoted from the paper": quoted}


def _quoted_row(data, system, quoted):
    return {"Data": data, "System": system, "Quoted from the paper": quoted}
