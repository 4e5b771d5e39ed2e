"""What reviewing photos and reviewing texts share: the answers, undoing, and learning in the background."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError, TupletError
from tuplet.progress import Progress
from tuplet.review.answers_file import Answers, AnswersFile
from tuplet.text.counting import counted

Json = dict[str, Any]
Routes = dict[str, Callable[[Json], Json | None]]


class Learnt(NamedTuple):
    """The outcome of pressing Learn."""

    summary: str
    changed: dict[int, Any]  # by number, what the page shows of the change to each photo or line that changed


class File(NamedTuple):
    content: bytes
    media_type: str


class LearningProgress(Progress):
    """Keeps the current stage as text, for the page. Notes and skipped inputs are passed on to `progress`."""

    def __init__(self, progress: Progress) -> None:
        self.stage = ""
        self._progress = progress

    def update(self, stage: str, done: int, total: int | None = None) -> None:
        self.stage = f"{stage}: {done:,} of {total:,}" if total else stage

    def note(self, message: str) -> None:
        self._progress.note(message)

    def skip(self, name: str, reason: str) -> None:
        self._progress.skip(name, reason)


class Session(ABC):
    """One run of review, over `count` items, which are photos or lines. An item is known by its number.

    The page asks for a list of numbers, and then for just the items that it shows. Requests come on several threads.
    """

    page: str  # the template's name
    noun: str  # what an item is called

    def __init__(self, answers: AnswersFile, count: int, progress: Progress) -> None:
        self.answers = answers
        self.count = count
        self.model_path = model_beside(answers.path)
        self.learnt = Learnt("", {})
        self.fits = 0  # how often the model has changed
        self._learning = threading.Lock()  # held for as long as Learn runs
        self._learning_progress = LearningProgress(progress)
        self._failure = ""  # why the last Learn failed, if it did

    @abstractmethod
    def items(self, numbers: list[int]) -> list[Json]:
        """What the page shows of each of these items."""

    @abstractmethod
    def queue(self) -> list[int]:
        """The numbers of unanswered items, in the order of how much their answers would teach."""

    @abstractmethod
    def search(self, request: Json) -> Json:
        """A reply whose "numbers" are those of the items that the request describes, the best first."""

    @abstractmethod
    def answer(self, request: Json) -> None:
        """Save the answer that the request gives."""

    @abstractmethod
    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        """Learn from the answers, and use that model from now on."""

    @abstractmethod
    def save_model(self) -> None:
        """Write the model in use to `model_path`."""

    @abstractmethod
    def file(self, name: str) -> File | None:
        """The picture or the export called `name`, if there is one. It is made now: no name is a path on disk."""

    def prepare(self) -> None:  # noqa: B027, as texts have none
        """Do the work that the page need not wait for. It is called once the server has started."""

    def settings(self) -> Json:
        """What the page is told once, as it loads."""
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
        """What goes with every reply. Items that the page drew at another `revision` may be out of date."""
        is_learning = self._learning.locked()  # read first, so that once it is over, all of its results are here
        stage = self._learning_progress.stage or "Learning"
        return {
            "revision": f"{self.answers.stamp()} {self.fits}",
            "count": self.count,
            "answered": len(self.answers.read()),
            "undo": self.answers.last_change,
            "learning": stage if is_learning else "",
            "fits": self.fits,
            "learnt": self.learnt.summary,
            "changed": len(self.learnt.changed),
            "failure": self._failure,
        }

    def numbers(self, request: Json) -> list[int]:
        """The "numbers" of a request, which must be those of items."""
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
        """Start to learn in the background, unless that is under way."""
        answers = self.answers.read()
        if not answers:
            raise InputError(f"Answer for a {self.noun} first, and there will be something to learn from.")
        if self._learning.acquire(blocking=False):
            self._learning_progress.stage = ""
            self._failure = ""
            self.learnt = self.learnt._replace(summary="")
            threading.Thread(target=self._refit_and_report, args=[answers], daemon=True).start()

    def _refit_and_report(self, answers: Answers) -> None:
        progress = self._learning_progress
        try:
            outcome = self.refit(answers, progress)
            summary = f"Learnt from {counted(len(answers), 'answer')}. {outcome.summary}"
            self.learnt = Learnt(summary, outcome.changed)
            self.fits += 1
            progress.update("Saving the model", 0)  # which for an aligner takes longest, as it learns to parse
            self.save_model()
            self.learnt = Learnt(f"{summary} The model is in {self.model_path}.", outcome.changed)
            progress.note(self.learnt.summary)
        except Exception as error:
            self._failure = f"Learning failed. {error}"
            if not isinstance(error, TupletError | OSError):
                raise
        finally:
            self._learning.release()


def model_beside(answers: Path) -> Path:
    """Where Learn saves the model that these answers teach."""
    return answers.with_suffix(".safetensors")


def text_of(request: Json, key: str) -> str:
    """A value of a request that must be text, if it is there."""
    value = request.get(key, "")
    if not isinstance(value, str):
        raise InputError(f"{key} must be text.")
    return value
