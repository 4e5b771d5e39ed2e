"""What reviewing photos and reviewing texts share: the answers, undoing, and learning in the background."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError, TupletError
from tuplet.progress import Progress
from tuplet.review.answers_file import Answers, AnswersFile

Json = dict[str, Any]
Routes = dict[str, Callable[[Json], Json | None]]


class Learnt(NamedTuple):
    summary: str
    changed: dict[int, Any]  # for each photo or line that changed, what it had before


class File(NamedTuple):
    content: bytes
    media_type: str


class Stage(Progress):
    """Keeps the stage of the work in hand, for the page. Notes and skipped inputs go to `console`."""

    def __init__(self, console: Progress) -> None:
        self.text = ""
        self._console = console

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        self.text = f"{stage}: {done:,} of {total:,}" if total else stage

    def note(self, message: str) -> None:
        self._console.note(message)

    def skip(self, name: str, reason: str) -> None:
        self._console.skip(name, reason)


class Session(ABC):
    """The page asks for lists of numbers, each that of a photo or a line, and then for the items that it shows."""

    page: str  # the template's name
    noun: str

    def __init__(self, answers: AnswersFile, count: int, console: Progress) -> None:
        self.answers = answers
        self.count = count
        self.model_path = model_beside(answers.path)
        self.learnt = Learnt("", {})
        self.fits = 0  # how often the model has changed
        self._console = console
        self._learning = threading.Lock()
        self._stage = Stage(console)
        self._failure = ""

    @abstractmethod
    def items(self, numbers: list[int]) -> list[Json]: ...

    @abstractmethod
    def queue(self) -> list[int]:
        """Unanswered items, those first whose answers would teach most."""

    @abstractmethod
    def search(self, request: Json) -> Json:
        """{"numbers": …}, best first."""

    @abstractmethod
    def answer(self, request: Json) -> None: ...

    @abstractmethod
    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        """Learn from the answers, and use that model from now on."""

    @abstractmethod
    def save_model(self) -> None: ...

    @abstractmethod
    def file(self, name: str) -> File | None:
        """A picture or an export, which is made when it is asked for. No name is a path."""

    def prepare(self) -> None:  # noqa: B027, as texts have none
        """Work that the page need not wait for."""

    def settings(self) -> Json:
        return {"noun": self.noun, "answers": self.answers.path.name}

    def routes(self) -> Routes:
        """By name, the functions that the page may call."""
        return {
            "state": lambda _: None,
            "list": self._list,
            "items": lambda request: {"items": self.items(self.numbers(request))},
            "answer": self.answer,
            "undo": self._undo,
            "learn": self._learn,
        }

    def state(self) -> Json:
        """Goes with every reply. Items that were drawn at another `revision` may be out of date."""
        is_learning = self._learning.locked()  # read first, so that once it is over, all of its results are here
        return {
            "revision": f"{self.answers.stamp()} {self.fits}",
            "count": self.count,
            "answered": len(self.answers.read()),
            "undo": self.answers.last_change,
            "learning": (self._stage.text or "Learning") if is_learning else "",
            "fits": self.fits,
            "learnt": self.learnt.summary,
            "changed": len(self.learnt.changed),
            "failure": self._failure,
        }

    def numbers(self, request: Json) -> list[int]:
        numbers = request.get("numbers")
        if not (isinstance(numbers, list) and all(type(n) is int and 0 <= n < self.count for n in numbers)):
            raise InputError(f"There is no such {self.noun}.")
        return numbers

    def _list(self, request: Json) -> Json:
        match request.get("list"):
            case "queue":
                return {"numbers": self.queue()}
            case "answered":
                return {"numbers": list(reversed(self.answers.read()))}
            case "changed":
                return {"numbers": list(self.learnt.changed)}
            case "search":
                return self.search(request)
        return {"numbers": list(range(self.count))}

    def _undo(self, _: Json) -> Json:
        change = self.answers.undo()
        return {"undone": change.description, "numbers": list(change.before)}

    def _learn(self, _: Json) -> None:
        answers = self.answers.read()
        if not answers:
            raise InputError(f"Answer for a {self.noun} first, and there will be something to learn from.")
        if self._learning.acquire(blocking=False):
            self._stage.text = self._failure = ""
            self.learnt = self.learnt._replace(summary="")
            threading.Thread(target=self._refit_and_report, args=[answers], daemon=True).start()

    def _refit_and_report(self, answers: Answers) -> None:
        try:
            changes, changed = self.refit(answers, self._stage)
            self.learnt = Learnt(f"Learnt from {counted(len(answers), 'answer')}. {changes}", changed)
            self.fits += 1
            self._stage.text = "Saving the model"  # which for an aligner takes longest, as it learns to parse
            self.save_model()
            self.learnt = Learnt(f"{self.learnt.summary} The model is in {self.model_path}.", changed)
            self._console.note(self.learnt.summary)
        except Exception as error:
            self._failure = f"Learning failed. {error}"
            if not isinstance(error, TupletError | OSError):
                raise
        finally:
            self._learning.release()


def model_beside(answers: Path) -> Path:
    return answers.with_suffix(".safetensors")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def text_of(request: Json, key: str) -> str:
    """A value of a request that must be text, if it is there."""
    value = request.get(key, "")
    if not isinstance(value, str):
        raise InputError(f"{key} must be text.")
    return value
