"""Score the results of align and parse against gold records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tuplet.errors import InputError
from tuplet.evaluation.measures import MicroAverage, Scores, mean_percent
from tuplet.evaluation.predictions import read_predictions
from tuplet.io.table_files import read_objects

Prediction: TypeAlias = Mapping[str, Any]  # what align or parse wrote for one line
RecordIds: TypeAlias = Sequence[object]


class _LineKey(NamedTuple):
    scenario_id: str
    line: int


class _GoldScenario(NamedTuple):
    location: str  # its file and line, for an error
    id: str
    text: object
    answer: object  # the gold record ids, or the gold record


def alignment_scores(lines: Iterable[tuple[Prediction | None, RecordIds]]) -> Scores:
    """Score lines, each given as its alignment, or None, and its gold record ids.

    F1 is over (line, record) pairs. Top-k accuracy is, for a line with k > 0 gold records, their share of its top k.
    """
    micro = MicroAverage()
    top_k_shares = []
    for alignment, gold_ids in lines:
        if not alignment:
            alignment = {"aligned": []}
        gold = set(map(str, gold_ids))
        micro.add(set(map(str, alignment["aligned"])), gold)
        if gold:
            top_k_shares.append(len(gold & _top_candidates(alignment, len(gold))) / len(gold))
    return {"lines": micro.examples, **micro.scores(), "top_k_accuracy": mean_percent(top_k_shares)}


def _top_candidates(alignment: Prediction, k: int) -> set[str]:
    """The ids of a line's k most probable candidates."""
    ranked = sorted(alignment.get("candidates", []), key=lambda candidate: -candidate["probability"])
    return {str(candidate["id"]) for candidate in ranked[:k]}


def score_alignments(predictions: Path, gold: Sequence[Path]) -> Scores:
    """`alignment_scores` for a file of align's results, against scenarios that have "gold"."""
    alignments = _predictions_by_line(predictions)
    lines = []
    for scenario in _read_gold(gold, "gold"):
        for line, gold_ids in enumerate(_gold_ids_by_line(scenario)):
            lines.append((alignments.get(_LineKey(scenario.id, line)), gold_ids))
    unanswered = _count_unanswered([alignment for alignment, _ in lines], predictions)
    try:
        scores = alignment_scores(lines)
    except (KeyError, TypeError) as error:
        raise InputError(f"{predictions} is not in the format of align ({error!r}).") from error
    if not any("candidates" in alignment for alignment in alignments.values()):  # a table has only the links
        del scores["top_k_accuracy"]
    return scores | {"unanswered": unanswered}


def score_parses(predictions: Path, gold: Sequence[Path]) -> Scores:
    """The share of gold lines, each {"id": …, "record": {…}}, whose record is the best parse."""
    parses_by_line = _predictions_by_line(predictions)
    scenarios = list(_read_gold(gold, "record"))
    parses = [parses_by_line.get(_LineKey(scenario.id, 0)) for scenario in scenarios]
    unanswered = _count_unanswered(parses, predictions)
    try:
        hits = [_is_best_parse(scenario.answer, parse) for scenario, parse in zip(scenarios, parses, strict=True)]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{predictions} is not in the format of parse ({error!r}).") from error
    return {"lines": len(scenarios), "accuracy": mean_percent(hits), "unanswered": unanswered}


def _is_best_parse(record: object, parse: Prediction | None) -> bool:
    if parse is None or not parse.get("records"):
        return False
    return parse["records"][0].get("record") == record


def _predictions_by_line(path: Path) -> dict[_LineKey, Prediction]:
    predictions: dict[_LineKey, Prediction] = {}
    for row in read_predictions(path):
        scenario_id = row.cells.get("id")
        key = _LineKey(str(scenario_id), row.cells.get("line", 0))
        if key in predictions:
            raise InputError(
                f"{path}, line {row.line}: the id {scenario_id!r} is used twice, so gold cannot be matched."
            )
        predictions[key] = row.cells
    return predictions


def _read_gold(paths: Sequence[Path], answer_key: str) -> Iterator[_GoldScenario]:
    """The scenarios of all the files. One with no id is known by its position among them, as in the results."""
    position = 0
    for path in paths:
        for row in read_objects(path):
            location = f"{path}, line {row.line}"
            if answer_key not in row.cells:
                raise InputError(f'{location}, has no "{answer_key}".')
            scenario_id = str(row.cells.get("id", position))
            yield _GoldScenario(location, scenario_id, row.cells.get("text"), row.cells[answer_key])
            position += 1


def _gold_ids_by_line(scenario: _GoldScenario) -> list[RecordIds]:
    by_line = scenario.answer if isinstance(scenario.text, list) else [scenario.answer]
    if not isinstance(by_line, list) or not all(isinstance(gold_ids, list) for gold_ids in by_line):
        raise InputError(
            f'{scenario.location}: "gold" must be a list of record ids, or one for each line if "text" is a list.'
        )
    return by_line


def _count_unanswered(predictions: Sequence[Prediction | None], path: Path) -> int:
    """How many gold lines have no prediction. If none has one, the files do not belong together."""
    unanswered = predictions.count(None)
    if unanswered == len(predictions):
        raise InputError(f"No id in {path} is in the gold.")
    return unanswered
