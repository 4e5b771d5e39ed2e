"""Score alignments and parses, in percent."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from tuplet.errors import InputError
from tuplet.evaluation.predictions import read_predictions
from tuplet.io.tables import read_objects

Line = tuple[str, int]  # a scenario's id, and a line of it


def _answers(path: Path) -> dict[Line, dict[str, Any]]:
    found: dict[Line, dict[str, Any]] = {}
    for number, cells, _ in read_predictions(path):
        if found.setdefault((str(cells.get("id")), cells.get("line", 0)), cells) is not cells:
            raise InputError(
                f"{path}, line {number}: the id {cells.get('id')!r} is used twice, so gold cannot be matched."
            )
    return found


def _gold(paths: Sequence[Path], key: str) -> Iterator[tuple[str, str, Any, Any]]:
    """Where each is, its id, its text, and its `key`."""
    rows = ((path, row) for path in paths for row in read_objects(path))
    for position, (path, (number, cells, _)) in enumerate(rows):
        if key not in cells:
            raise InputError(f'{path}, line {number}, has no "{key}".')
        yield f"{path}, line {number}", str(cells.get("id", position)), cells.get("text"), cells[key]


def _matched(pairs: list[tuple[Any, Any]], predictions: Path) -> dict[str, int]:
    if (unanswered := sum(answer is None for answer, _ in pairs)) == len(pairs):
        raise InputError(f"No id in {predictions} is in the gold.")
    return {"unanswered": unanswered}


def alignment_scores(lines: Iterable[tuple[Any, Sequence[Any]]]) -> dict[str, Any]:
    """From each line's alignment, or None, and its gold record ids.

    F1 is over (line, record) pairs. Top-k accuracy is, for a line with k > 0 gold records, their share of its top k.
    """
    count = right = said = true = 0
    shares = []
    for answer, records in lines:
        gold, aligned = set(map(str, records)), set(map(str, answer["aligned"] if answer else []))
        count, right, said, true = count + 1, right + len(gold & aligned), said + len(aligned), true + len(gold)
        if gold:
            ranked = sorted((answer or {}).get("candidates", []), key=lambda candidate: -candidate["probability"])
            shares.append(len(gold & {str(candidate["id"]) for candidate in ranked[: len(gold)]}) / len(gold))
    return {"lines": count, **micro_scores(right, said, true), "top_k_accuracy": 100 * fmean(shares or [0])}


def micro_scores(right: int, said: int, true: int) -> dict[str, float]:
    return {
        "precision": 100 * right / max(said, 1),
        "recall": 100 * right / max(true, 1),
        "f1": 200 * right / max(said + true, 1),
    }


def score_alignments(predictions: Path, gold: Sequence[Path]) -> dict[str, Any]:
    answers, pairs = _answers(predictions), []
    for where, name, text, records in _gold(gold, "gold"):
        lines = records if isinstance(text, list) else [records]
        if not (isinstance(records, list) and all(isinstance(line, list) for line in lines)):
            raise InputError(f'{where}: "gold" must be a list of record ids, or one for each line if "text" is a list.')
        pairs += [(answers.get((name, line)), ids) for line, ids in enumerate(lines)]
    unanswered = _matched(pairs, predictions)
    try:
        scores = alignment_scores(pairs) | unanswered
    except (KeyError, TypeError) as error:
        raise InputError(f"{predictions} is not in the format of align ({error!r}).") from error
    if not any("candidates" in answer for answer in answers.values()):  # a table has only the links
        del scores["top_k_accuracy"]
    return scores


def score_parses(predictions: Path, gold: Sequence[Path]) -> dict[str, Any]:
    """The share of gold {"id": …, "record": {…}} that the best parse equals."""
    answers = _answers(predictions)
    pairs = [(answers.get((name, 0)), record) for _, name, _, record in _gold(gold, "record")]
    unanswered = _matched(pairs, predictions)
    hits = [
        [best.get("record") for best in (answer or {}).get("records", [])[:1]] == [record] for answer, record in pairs
    ]
    return {"lines": len(pairs), "accuracy": 100 * fmean(hits)} | unanswered
