"""Reviewing photos: browse, search, and accept, reject or type labels."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Ints
from tuplet.errors import InputError
from tuplet.photos.answers import Answer, PhotoNames
from tuplet.photos.fields import check_field, label_text
from tuplet.photos.files.opening import UnreadablePhotoError
from tuplet.photos.gallery import labelled, picture, shown_labels
from tuplet.photos.labelling import Labelling
from tuplet.progress import Progress
from tuplet.review.answers_file import Answers, AnswersFile, Row
from tuplet.review.photo_library import PhotoLibrary, Question
from tuplet.review.photo_queue import most_telling
from tuplet.review.session import File, Json, Learnt, Routes, Session, text_of
from tuplet.text.counting import counted

MAX_LABEL = 100  # characters
MAX_SELECTION = 5000  # photos that one answer may be for
_FEWEST_MATCHES = 20  # that a search shows, however unlikely they are
_MOST_MATCHES = 200
_WORTH_SHOWING = 0.05  # the probability that a match needs, past the fewest
_QUEUE_LENGTH = 100
_QUEUE_SAMPLE = 1000  # photos from which the queue is chosen
_LEAST_DOUBT = 0.01  # so that every photo has some weight in the queue
_COMPARED = 1000  # photos whose labels are compared before and after learning
_ANSWERS_COMPARED = 200  # answered photos, at most, by whose likeness those are chosen
_SIDES = {"small": 480, "large": 2048, "full": 30_000}  # pixels
_PICTURE = re.compile(rf"(?P<number>\d{{1,9}})-(?P<size>{'|'.join(_SIDES)})\.jpg")

# What the user can do to a photo's answer, and how the page then describes it.
_ACTIONS = {
    "confirm": "accepted the labels",
    "clear": "cleared the answer",
    "empty": "no {field}",
    "reopen": "left the {field} to the model",
    "accept": "{field} “{label}”",
    "reject": "not {field} “{label}”",
    "forget": "left “{label}” to the model",
}


class _Action(NamedTuple):
    name: str  # one of `_ACTIONS`
    field: str = ""
    label: str = ""

    @property
    def description(self) -> str:
        return _ACTIONS[self.name].format(field=self.field, label=self.label)


class PhotoSession(Session):
    page = "review_photos.html"
    noun = "photo"

    def __init__(self, library: PhotoLibrary, answers: Path, progress: Progress) -> None:
        self.library = library
        self._photo_named = PhotoNames(library.photos)
        super().__init__(AnswersFile(answers, self._number_of), len(library.photos), progress)
        if self.answers.read() and self.model_path.exists() and library.resume(self.model_path):
            progress.note(f"Using {self.model_path}, which Learn saved earlier.")

    def prepare(self) -> None:
        self.library.encode()
        self.library.warm_up()

    def settings(self) -> Json:
        return super().settings() | {"fields": self.library.fields, "vocabulary": self.library.vocabulary()}

    def routes(self) -> Routes:
        return super().routes() | {"expect-sentence": lambda _: self.library.open_text_tower()}

    def state(self) -> Json:
        return super().state() | {"read": self.library.n_read}

    def items(self, numbers: list[int]) -> list[Json]:
        answers = self.answers.read()
        n_read = self.library.n_read  # taken first, since more photos may be read meanwhile
        labellings = self._labellings(numbers)
        items = []
        for number in numbers:
            item: Json = {"number": number, "image": self.library.photos[number]}
            if number in labellings:
                item |= self._labelled(number, labellings[number], Answer.of(answers.get(number, [])))
            elif number < n_read:
                item["error"] = self.library.errors[number]
            else:
                item["pending"] = True
            items.append(item)
        return items

    def queue(self) -> list[int]:
        """The queue is chosen from a sample, so that it takes as long for any number of photos."""
        answered, unanswered = self._answered_and_unanswered(self.answers.read())
        sample = np.random.default_rng(len(answered)).permutation(unanswered)[:_QUEUE_SAMPLE]
        if not len(sample):
            return []
        doubts = np.array([_doubt(labelling) for labelling in self.library.labellings(sample)], np.float32)
        picks = most_telling(self.library.vectors[sample], doubts, self.library.vectors[answered], _QUEUE_LENGTH)
        return sample[picks].tolist()

    def search(self, request: Json) -> Json:
        question = Question(
            text=text_of(request, "search").strip(),
            like=self.numbers({"numbers": request.get("like", [])}),
            without=_comma_separated(text_of(request, "without")),
            where={field: _comma_separated(text_of(request, f"field.{field}")) for field in self.library.fields},
        )
        asked, matches = self.library.search(question, _parsed(self.answers.read()), _MOST_MATCHES)
        n_likely = sum(probability >= _WORTH_SHOWING for probability in matches.values())
        count = max(_FEWEST_MATCHES, n_likely)
        return {"asked": asked, "numbers": list(matches)[:count], "probabilities": list(matches.values())[:count]}

    def answer(self, request: Json) -> None:
        numbers = self.numbers(request)
        if len(numbers) > MAX_SELECTION:
            raise InputError(f"Answer for {MAX_SELECTION:,} photos at most at a time.")
        if not self.library.has_vector[numbers].all():
            raise InputError("A photo that has not been read cannot be answered for.")
        action = self._requested_action(request)
        on_show = self._labellings(numbers) if action.name == "confirm" else {}

        def edit(number: int, rows: list[Row]) -> list[Row]:
            answer = _edited(Answer.of(rows), action, on_show.get(number))
            # The path is in full, so that the file means the same photos from any folder.
            image = Path(self.library.photos[number]).absolute().as_posix()
            return [answer.row(image)] if answer else []

        subject = Path(self.library.photos[numbers[0]]).name if len(numbers) == 1 else counted(len(numbers), "photo")
        self.answers.change(numbers, edit, f"{subject}: {action.description}")

    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        annotator = self.library.learn(_parsed(answers), progress)
        answered, unanswered = self._answered_and_unanswered(answers)
        compared = self._nearest(unanswered, answered)
        before = self.library.labellings(compared)
        after = self.library.labellings(compared, annotator)
        changed = {}
        for number, old, new in zip(compared.tolist(), before, after, strict=True):
            differences = _differences(shown_labels(old), shown_labels(new))
            if differences:
                changed[number] = differences
        self.library.annotator = annotator
        return Learnt(_summary_of_changes(changed, len(compared), len(unanswered)), changed)

    def save_model(self) -> None:
        self.library.annotator.save(self.model_path)

    def file(self, name: str) -> File | None:
        """A photo as a JPEG, by a name such as 12-small.jpg."""
        match = _PICTURE.fullmatch(name)
        if not match or int(match["number"]) >= self.count:
            return None
        photo = self.library.photos[int(match["number"])]
        try:
            return File(picture(photo, _SIDES[match["size"]], "JPEG", quality=88), "image/jpeg")
        except UnreadablePhotoError:
            return None

    def _requested_action(self, request: Json) -> _Action:
        name = text_of(request, "action")
        if name not in _ACTIONS:
            raise InputError(f"There is no action {name!r}.")
        if name == "confirm" and request.get("fits") != self.fits:
            raise InputError("The model has just changed. Look at the labels again.")
        if name in ("confirm", "clear"):
            return _Action(name)
        field = check_field(text_of(request, "field"), self.library.fields)
        if name in ("empty", "reopen"):
            return _Action(name, field)
        label = label_text(text_of(request, "label"))
        if not 0 < len(label) <= MAX_LABEL:
            raise InputError(f"Type a label, of {MAX_LABEL} characters at most.")
        return _Action(name, field, label)

    def _number_of(self, row: Row) -> int | None:
        """The number of the photo that a row of the answers is about, if it is under review."""
        name = row.get("image")
        if not isinstance(name, str):
            raise InputError('an answer for a photo needs its "image".')
        photo = self._photo_named(name)
        if photo is None:
            return None
        Answer.of([row]).check_fields(self.library.fields, name)
        return self.library.numbers[photo]

    def _labellings(self, numbers: list[int]) -> dict[int, Labelling]:
        """The model's labels for those of these photos that have been read."""
        ready = [number for number in numbers if self.library.has_vector[number]]
        return dict(zip(ready, self.library.labellings(ready), strict=True))

    def _labelled(self, number: int, labelling: Labelling, answer: Answer) -> Json:
        """A photo's item. Its labels obey the answer, but its chances are the model's, whose guesses stay on offer."""
        obeyed = answer.applied_to(labelling) if answer else labelling
        return labelled({"image": self.library.photos[number], **labelling}) | {
            "uncertain": obeyed["uncertain"],
            "labels": shown_labels(obeyed),
            "answer": {"labels": answer.labels, "rejected": answer.rejected} if answer else None,
            "change": " ".join(self.learnt.changed.get(number, ())),
        }

    def _answered_and_unanswered(self, answers: Answers) -> tuple[Ints, Ints]:
        """The numbers of the photos that have been read: those with an answer, and those without."""
        is_answered = np.zeros(self.count, bool)
        is_answered[list(answers)] = True
        answered = np.flatnonzero(self.library.has_vector & is_answered)
        unanswered = np.flatnonzero(self.library.has_vector & ~is_answered)
        return answered, unanswered

    def _nearest(self, numbers: Ints, answered: Ints) -> Ints:
        """Those of `numbers` that are most like some answered photo, which is where learning changes most."""
        vectors = self.library.vectors
        similarity = (vectors @ vectors[answered[-_ANSWERS_COMPARED:]].T).max(axis=1, initial=-1)
        return numbers[np.argsort(-similarity[numbers], kind="stable")[:_COMPARED]]


def _parsed(answers: Answers) -> dict[int, Answer]:
    return {number: Answer.of(rows) for number, rows in answers.items()}


def _edited(answer: Answer, action: _Action, on_show: Labelling | None) -> Answer:
    """A photo's answer after the action. Only "confirm" needs the model's labels, which are `on_show`."""
    match action.name:
        case "confirm" if on_show is not None:
            _confirm(answer, on_show)
        case "clear":
            return Answer()
        case "empty":
            answer.empty(action.field)
        case "reopen":
            answer.labels.pop(action.field, None)
        case "accept":
            answer.accept(action.field, action.label)
        case "reject":
            answer.reject(action.field, action.label)
        case "forget":
            answer.forget(action.field, action.label)
    return answer


def _confirm(answer: Answer, labelling: Labelling) -> None:
    """Make the labels on show the user's own. A photo that shows none is said to have none."""
    shown = shown_labels(answer.applied_to(labelling))
    shows_none = not any(shown.values())
    for field, labels in shown.items():
        if labels or shows_none:
            answer.labels[field] = labels


def _differences(old: dict[str, list[str]], new: dict[str, list[str]]) -> list[str]:
    """The labels gained and lost, as in "+cat" and "−dog"."""
    gained = [f"+{label}" for field in new for label in new[field] if label not in old[field]]
    lost = [f"−{label}" for field in old for label in old[field] if label not in new[field]]
    return list(dict.fromkeys(gained + lost))


def _summary_of_changes(changed: dict[int, list[str]], n_compared: int, n_unanswered: int) -> str:
    """A sentence such as: Of the 40 other photos, 3 changed: +cat on 3, −dog on 2."""
    if n_compared < n_unanswered:
        compared = f"{n_compared:,} photos most like them"
    else:
        compared = counted(n_compared, "other photo")
    if not changed:
        return f"Of the {compared}, 0 changed."
    counts = Counter(chain.from_iterable(changed.values()))
    commonest = ", ".join(f"{difference} on {count:,}" for difference, count in counts.most_common(4))
    return f"Of the {compared}, {len(changed):,} changed: {commonest}."


def _doubt(labelling: Labelling) -> float:
    """How far the fields' best labels are from certain, in sum."""
    if labelling["uncertain"]:  # such as a screenshot or a blank, of which there is little to say
        return _LEAST_DOUBT
    best = [likeliest[0]["probability"] for likeliest in labelling["fields"].values() if likeliest]
    return _LEAST_DOUBT + sum(1 - probability for probability in best)


def _comma_separated(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]
