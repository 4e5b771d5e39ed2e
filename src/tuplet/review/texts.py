"""Reviewing texts: accept a line's links, change them, or say that it has none."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_key
from tuplet.progress import Progress
from tuplet.records.layouts import alignment_results
from tuplet.records.page import record_pairs
from tuplet.records.results import Alignment, Candidate
from tuplet.results.files import FORMATS, write_results
from tuplet.review.answers_file import Answers, AnswersFile, Row
from tuplet.review.session import File, Json, Learnt, Routes, Session, text_of
from tuplet.review.text_library import Guesses, Line, TextLibrary
from tuplet.review.word_index import WordIndex
from tuplet.text.counting import counted

_MOST_OFFERED = 30  # candidates of a line, beside those that it is linked to
_MOST_MATCHES = 20  # records that a search shows
_EXPORTS = {f"links{suffix}": format for suffix, format in FORMATS.items()}  # by file name

LineKey = tuple[str, str]  # how an answer names a line: the `cell_key` of its text's id, and of its position there


class TextSession(Session):
    """An answer that is *settled* has all of a line's links. Any other adds to the model's, as in `align --known`."""

    page = "review_texts.html"
    noun = "line"

    def __init__(self, library: TextLibrary, answers: Path, progress: Progress) -> None:
        self.library = library
        self._numbers = _numbers_by_key(library.lines)
        self._index = WordIndex(lambda: (f"{line.id} {line.text}" for line in library.lines))
        super().__init__(AnswersFile(answers, self._number_of), len(library.lines), progress)
        answers_so_far = self.answers.read()
        self._guesses = library.align({}, progress)
        if answers_so_far and not library.has_saved_model:
            self._adopt(library.align(answers_so_far, progress), answers_so_far)

    def settings(self) -> Json:
        return super().settings() | {"exports": {format.name: name for name, format in _EXPORTS.items()}}

    def routes(self) -> Routes:
        return super().routes() | {"records": self._find_records}

    def items(self, numbers: list[int]) -> list[Json]:
        answers = self.answers.read()
        return [self._item(number, answers.get(number, [])) for number in numbers]

    def queue(self) -> list[int]:
        answers = self.answers.read()
        return [number for number in self._guesses.queue if not _is_settled(answers.get(number, []))]

    def search(self, request: Json) -> Json:
        return {"numbers": self._index.find(text_of(request, "search"))}

    def answer(self, request: Json) -> None:
        """Settle one line with the records whose ids are "aligned", or clear its answer if that is None."""
        numbers = self.numbers(request)
        given = request.get("aligned")
        if len(numbers) != 1 or not (given is None or isinstance(given, list)):
            raise InputError("An answer is for one line, and lists its records.")
        [number] = numbers
        line = self.library.lines[number]
        if given is None:
            rows = []
            verdict = "cleared the answer"
        else:
            aligned = list(dict.fromkeys(self.library.record_id(number, record_id) for record_id in given))
            rows = [{"id": line.id, "line": line.line, "text": line.text, "aligned": aligned, "settled": True}]
            verdict = ", ".join(f"#{record_id}" for record_id in aligned) or "no record"
        subject = f"Text {line.id}, line {line.line}" if line.line else f"Text {line.id}"
        self.answers.change(numbers, lambda *_: rows, f"{subject}: {verdict}")

    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        remark = ""
        if self.library.has_saved_model:
            self.library.put_saved_model_aside()
            remark = "A saved aligner cannot learn more, so this is a new one, from these texts. "
        guesses = self.library.align(answers, progress)
        changed = {}
        for number, (old, new) in enumerate(zip(self._guesses.alignments, guesses.alignments, strict=True)):
            if number not in answers and set(old["aligned"]) != set(new["aligned"]):
                changed[number] = old["aligned"]
        self._adopt(guesses, answers)
        others = counted(self.count - len(answers), "other line")
        return Learnt(f"{remark}Of the {others}, {len(changed):,} changed.", changed)

    def save_model(self) -> None:
        self.library.save_model(self.model_path)

    def file(self, name: str) -> File | None:
        """The results, as `align` writes them, with every answer obeyed."""
        if name not in _EXPORTS:
            return None
        results = alignment_results(self._alignments())
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            write_results(results, results.layout, path)
            return File(path.read_bytes(), _EXPORTS[name].media_type)

    def _adopt(self, guesses: Guesses, answers: Answers) -> None:
        """Use new guesses. An answered line keeps the guess that it had, which comes back if the answer is undone."""
        for number in answers:
            guesses.alignments[number] = self._guesses.alignments[number]
        self._guesses = guesses

    def _item(self, number: int, rows: list[Row]) -> Json:
        guess = self._guesses.alignments[number]
        aligned = self._aligned(number, rows)
        offered = {str(candidate["id"]): _shown(candidate) for candidate in guess["candidates"][:_MOST_OFFERED]}
        for record_id in aligned:
            if str(record_id) not in offered:
                offered[str(record_id)] = self._shown_record(number, record_id)
        before = self.learnt.changed.get(number)
        return {
            "number": number,
            "id": str(guess["id"]),
            "line": guess["line"],
            "text": guess["text"],
            "answered": _is_settled(rows),
            "aligned": list(map(str, aligned)),
            "before": None if before is None else list(map(str, before)),
            "candidates": list(offered.values()),
        }

    def _aligned(self, number: int, rows: list[Row]) -> list[Any]:
        """The ids of the records that a line is linked to, given the rows of its answer."""
        aligned = [self.library.record_id(number, given) for row in rows for given in row["aligned"]]
        if not _is_settled(rows):
            aligned += self._guesses.alignments[number]["aligned"]
        return list(dict.fromkeys(aligned))

    def _alignments(self) -> Iterator[Alignment]:
        answers = self.answers.read()
        for number, guess in enumerate(self._guesses.alignments):
            yield self._obeying(number, guess, answers[number]) if number in answers else guess

    def _obeying(self, number: int, guess: Alignment, rows: list[Row]) -> Alignment:
        """The guess with the line's links at probability 1 and, if it is settled, its other candidates at 0."""
        aligned = self._aligned(number, rows)
        linked = [
            Candidate(id=record_id, probability=1.0, record=self.library.record(number, record_id))
            for record_id in aligned
        ]
        others = [candidate for candidate in guess["candidates"] if candidate["id"] not in aligned]
        if _is_settled(rows):
            others = [Candidate(id=other["id"], probability=0.0, record=other["record"]) for other in others]
        return guess | {"aligned": aligned, "candidates": linked + others}

    def _find_records(self, request: Json) -> Json:
        """The records with the words of the "search", in the table of the request's line."""
        numbers = self.numbers(request)
        if not numbers:
            return {"candidates": []}
        matches = self.library.find_records(numbers[0], text_of(request, "search"))
        return {"candidates": [self._shown_record(numbers[0], record_id) for record_id in matches[:_MOST_MATCHES]]}

    def _shown_record(self, number: int, record_id: object) -> Json:
        """Any record of a line's table, as the page takes it. Only a candidate has a probability."""
        for candidate in self._guesses.alignments[number]["candidates"]:
            if candidate["id"] == record_id:
                return _shown(candidate)
        record = self.library.record(number, record_id)
        return {"id": str(record_id), "probability": None, "record": record_pairs(record), "words": []}

    def _number_of(self, row: Row) -> int:
        """The number of the line that a row of the answers is about. A row that fits no line is refused."""
        if "id" not in row or not isinstance(row.get("aligned"), list):
            raise InputError('an answer for a line needs its "id", and a list "aligned".')
        number = self._numbers.get(_line_key(row["id"], row.get("line") or 0))
        if number is None or ("text" in row and row["text"] != self.library.lines[number].text):
            raise InputError(
                f"text {row['id']!r} is not the one that this answer was given for.\n"
                "Use the same inputs and --id as then, or start another file with --answers."
            )
        for given in row["aligned"]:
            self.library.record_id(number, given)  # which refuses a record that is not there
        return number


def _line_key(text_id: object, position: object) -> LineKey:
    return cell_key(text_id), cell_key(position)


def _numbers_by_key(lines: list[Line]) -> dict[LineKey, int]:
    numbers: dict[LineKey, int] = {}
    for number, line in enumerate(lines):
        key = _line_key(line.id, line.line)
        if key in numbers:
            raise InputError(f"Two texts have the id {line.id!r}, so their answers could not be told apart.")
        numbers[key] = number
    return numbers


def _is_settled(rows: list[Row]) -> bool:
    return any(row.get("settled") for row in rows)


def _shown(candidate: Candidate) -> Json:
    """A candidate as the page takes it."""
    return {
        "id": str(candidate["id"]),
        "probability": candidate["probability"],
        "record": record_pairs(candidate["record"]),
        "words": candidate.get("words", []),
    }
