"""Reviewing texts: accept a line's links, change them, or say that it has none."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_key
from tuplet.progress import Progress
from tuplet.records.layouts import alignment_results
from tuplet.records.page import record_pairs
from tuplet.records.results import Alignment, Candidate
from tuplet.results.files import write_results
from tuplet.review.answers_file import Answers, AnswersFile, Row
from tuplet.review.finding import WordIndex
from tuplet.review.session import File, Json, Learnt, Routes, Session, counted, text_of
from tuplet.review.text_library import Guesses, Texts

_OFFERED = 30  # candidates of a line, beside those that it is linked to
_FOUND = 20  # records, of a search
_EXPORTS = {
    "links.csv": "text/csv",
    "links.jsonl": "application/x-ndjson",
    "links.parquet": "application/vnd.apache.parquet",
    "links.html": "application/octet-stream",  # to be saved, and not run at this address
}


class TextSession(Session):
    page = "review_texts.html"
    noun = "line"

    def __init__(self, texts: Texts, answers: Path, console: Progress) -> None:
        self.texts = texts
        self._numbers: dict[tuple[str, str], int] = {}
        for number, line in enumerate(texts.lines):
            if self._numbers.setdefault((cell_key(line.id), str(line.line)), number) != number:
                raise InputError(f"Two texts have the id {line.id!r}, so their answers could not be told apart.")
        self._index = WordIndex(lambda: (f"{line.id} {line.text}" for line in texts.lines))
        super().__init__(AnswersFile(answers, self._number_of), len(texts.lines), console)
        answers_so_far = self.answers.read()
        self._guesses = texts.align({}, console)
        if answers_so_far and not texts.has_saved_model:
            self._adopt(texts.align(answers_so_far, console), answers_so_far)

    def items(self, numbers: list[int]) -> list[Json]:
        answers, items = self.answers.read(), []
        for number in numbers:
            guess = self._guesses.alignments[number]
            aligned = self._aligned(number, answers)
            offered = {str(candidate["id"]): candidate for candidate in guess["candidates"][:_OFFERED]}
            before = self.learnt.changed.get(number)
            items.append({
                "number": number,
                "id": str(guess["id"]),
                "line": guess["line"],
                "text": guess["text"],
                "answered": _is_settled(answers.get(number, [])),
                "aligned": list(map(str, aligned)),
                "before": None if before is None else list(map(str, before)),
                "candidates": [
                    *map(_shown, offered.values()),
                    *(self._offer(number, name) for name in aligned if str(name) not in offered),
                ],
            })  # fmt: skip
        return items

    def queue(self) -> list[int]:
        answers = self.answers.read()
        return [number for number in self._guesses.queue if not _is_settled(answers.get(number, []))]

    def search(self, request: Json) -> Json:
        return {"numbers": list(self._index.find(text_of(request, "search")))}

    def routes(self) -> Routes:
        return super().routes() | {"records": self._find_records}

    def answer(self, request: Json) -> None:
        numbers, names = self.numbers(request), request.get("aligned")
        if len(numbers) != 1 or not (names is None or isinstance(names, list)):
            raise InputError("An answer is for one line, and lists its records.")
        line = self.texts.lines[numbers[0]]
        subject = f"Text {line.id}" + (f", line {line.line}" if line.line else "")
        if names is None:
            self.answers.change(numbers, lambda *_: [], f"{subject}: cleared the answer")
            return
        aligned = list(dict.fromkeys(self.texts.record(numbers[0], name)[0] for name in names))
        row = {"id": line.id, "line": line.line, "text": line.text, "aligned": aligned, "settled": True}
        verdict = ", ".join(f"#{name}" for name in aligned) or "no record"
        self.answers.change(numbers, lambda *_: [row], f"{subject}: {verdict}")

    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        before = self._guesses.alignments
        remark = ""
        if self.texts.has_saved_model:
            self.texts.put_saved_model_aside()
            remark = "A saved aligner cannot learn more, so this is a new one, from these texts. "
        guesses = self.texts.align(answers, progress)
        changed = {
            number: old["aligned"]
            for number, (old, new) in enumerate(zip(before, guesses.alignments, strict=True))
            if number not in answers and set(old["aligned"]) != set(new["aligned"])
        }
        self._adopt(guesses, answers)
        others = counted(self.count - len(answers), "other line")
        return Learnt(f"{remark}Of the {others}, {len(changed):,} changed.", changed)

    def save_model(self) -> None:
        self.texts.save_model(self.model_path)

    def file(self, name: str) -> File | None:
        """The results, as `align` writes them, with every answer obeyed."""
        if name not in _EXPORTS:
            return None
        results = alignment_results(self._results())
        with tempfile.TemporaryDirectory() as folder:
            write_results(results, results.layout, Path(folder, name))
            return File(Path(folder, name).read_bytes(), _EXPORTS[name])

    def _adopt(self, guesses: Guesses, answers: Answers) -> None:
        """An answered line keeps the guess that it had, which comes back if the answer is undone."""
        for number in answers:
            guesses.alignments[number] = self._guesses.alignments[number]
        self._guesses = guesses

    def _results(self) -> Iterator[Alignment]:
        answers = self.answers.read()
        for number, guess in enumerate(self._guesses.alignments):
            if number not in answers:
                yield guess
                continue
            aligned, settled = self._aligned(number, answers), _is_settled(answers[number])
            linked = [
                Candidate(id=name, probability=1.0, record=self.texts.record(number, name)[1]) for name in aligned
            ]
            others = [candidate for candidate in guess["candidates"] if candidate["id"] not in aligned]
            if settled:
                others = [Candidate(id=other["id"], probability=0.0, record=other["record"]) for other in others]
            yield guess | {"aligned": aligned, "candidates": linked + others}

    def _aligned(self, number: int, answers: Answers) -> list[Any]:
        """A row that is not settled only adds to the model's links, as in `align --known`."""
        rows = answers.get(number, [])
        confirmed = [self.texts.record(number, name)[0] for row in rows for name in row["aligned"]]
        guessed = [] if _is_settled(rows) else self._guesses.alignments[number]["aligned"]
        return list(dict.fromkeys([*confirmed, *guessed]))

    def _find_records(self, request: Json) -> Json:
        found = [
            self._offer(number, name)
            for number in self.numbers(request)[:1]
            for name in islice(self.texts.find_records(number, text_of(request, "search")), _FOUND)
        ]
        return {"candidates": found}

    def _offer(self, number: int, name: Any) -> Json:
        """Any record of the line's table, with its probability if it has one."""
        for candidate in self._guesses.alignments[number]["candidates"]:
            if candidate["id"] == name:
                return _shown(candidate)
        record = self.texts.record(number, name)[1]
        return {"id": str(name), "probability": None, "record": record_pairs(record), "words": []}

    def _number_of(self, row: Row) -> int:
        if "id" not in row or not isinstance(row.get("aligned"), list):
            raise InputError('an answer for a line needs its "id", and a list "aligned".')
        number = self._numbers.get((cell_key(row["id"]), cell_key(row.get("line") or 0)))
        if number is None or row.get("text", self.texts.lines[number].text) != self.texts.lines[number].text:
            raise InputError(
                f"text {row['id']!r} is not the one that this answer was given for.\n"
                "Use the same inputs and --id as then, or start another file with --answers."
            )
        for name in row["aligned"]:
            self.texts.record(number, name)
        return number


def _is_settled(rows: list[Row]) -> bool:
    return any(row.get("settled") for row in rows)


def _shown(candidate: Candidate) -> Json:
    return {
        "id": str(candidate["id"]),
        "probability": candidate["probability"],
        "record": record_pairs(candidate["record"]),
        "words": candidate.get("words", []),
    }
