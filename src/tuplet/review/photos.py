"""Reviewing photos: browse, search, and accept, reject or type labels."""

import re
from collections import Counter
from pathlib import Path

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
from tuplet.review.photo_library import Library, Question
from tuplet.review.photo_queue import most_telling
from tuplet.review.session import File, Json, Learnt, Routes, Session, counted, text_of

MAX_LABEL = 100  # characters
MAX_SELECTION = 5000
_MOST_FOUND, _FEWEST_FOUND = 200, 20  # photos, of a search
_WORTH_FINDING = 0.05  # the probability that a match needs, past those few
_QUEUED, _QUEUE_SAMPLE = 100, 1000
_COMPARED = 1000  # photos, before and after learning
_SIDES = {"small": 480, "large": 2048, "full": 30_000}  # pixels
_PICTURE = re.compile(rf"(\d{{1,9}})-({'|'.join(_SIDES)})\.jpg")


class PhotoSession(Session):
    page = "review_photos.html"
    noun = "photo"

    def __init__(self, library: Library, answers: Path, console: Progress) -> None:
        self.library = library
        self._fields = library.fields
        self._photo_named = PhotoNames(library.photos)
        super().__init__(AnswersFile(answers, self._number_of), len(library.photos), console)
        if self.answers.read() and self.model_path.exists() and library.resume(self.model_path):
            console.note(f"Using {self.model_path}, which Learn saved earlier.")

    def prepare(self) -> None:
        self.library.encode()
        self.library.warm_up()

    def settings(self) -> Json:
        return super().settings() | {"fields": self._fields, "vocabulary": self.library.vocabulary()}

    def routes(self) -> Routes:
        return super().routes() | {"expect-sentence": lambda _: self.library.open_text_tower()}

    def state(self) -> Json:
        return super().state() | {"read": self.library.done}

    def items(self, numbers: list[int]) -> list[Json]:
        answers, done = self.answers.read(), self.library.done
        labellings = self._labellings(numbers)
        items = []
        for number in numbers:
            item: Json = {"number": number, "image": self.library.photos[number]}
            if number in labellings:
                item |= self._labelled(number, labellings[number], Answer.of(answers.get(number, [])))
            elif number < done:
                item["error"] = self.library.errors[number]
            else:
                item["pending"] = True
            items.append(item)
        return items

    def queue(self) -> list[int]:
        """Chosen from a sample, so that it takes as long for any number of photos."""
        answered, unanswered = self._answered_and_not(self.answers.read())
        sample = np.random.default_rng(len(answered)).permutation(unanswered)[:_QUEUE_SAMPLE]
        if not len(sample):
            return []
        doubts = np.array([_doubt(labelling) for labelling in self.library.labellings(sample)], np.float32)
        picks = most_telling(self.library.vectors[sample], doubts, self.library.vectors[answered], _QUEUED)
        return sample[picks].tolist()

    def search(self, request: Json) -> Json:
        question = Question(
            text=text_of(request, "search").strip(),
            like=self.numbers({"numbers": request.get("like", [])}),
            without=_words(text_of(request, "without")),
            where={field: _words(text_of(request, f"field.{field}")) for field in self._fields},
        )
        answers = {number: Answer.of(rows) for number, rows in self.answers.read().items()}
        asked, matches = self.library.search(question, answers, _MOST_FOUND)
        count = max(_FEWEST_FOUND, sum(probability >= _WORTH_FINDING for probability in matches.values()))
        return {"asked": asked, "numbers": list(matches)[:count], "probabilities": list(matches.values())[:count]}

    def answer(self, request: Json) -> None:
        action, numbers = text_of(request, "action"), self.numbers(request)
        if len(numbers) > MAX_SELECTION:
            raise InputError(f"Answer for {MAX_SELECTION:,} photos at most at a time.")
        if not self.library.has_vector[numbers].all():
            raise InputError("A photo that has not been read cannot be answered for.")
        field = label = ""
        if action not in ("confirm", "clear"):
            field = check_field(text_of(request, "field"), self._fields)
        if action in ("accept", "reject", "forget"):
            label = label_text(text_of(request, "label"))
            if not 0 < len(label) <= MAX_LABEL:
                raise InputError(f"Type a label, of {MAX_LABEL} characters at most.")
        if action == "confirm" and request.get("fits") != self.fits:
            raise InputError("The model has just changed. Look at the labels again.")
        labellings = self._labellings(numbers) if action == "confirm" else {}

        def edit(number: int, rows: list[Row]) -> list[Row]:
            answer = Answer.of(rows)
            match action:
                case "confirm":
                    _confirm(answer, labellings[number])
                case "accept":
                    answer.accept(field, label)
                case "reject":
                    answer.reject(field, label)
                case "forget":
                    answer.forget(field, label)
                case "empty":
                    answer.empty(field)
                case "reopen":
                    answer.labels.pop(field, None)
                case "clear":
                    answer = Answer()
            # In full, so that the file means the same photos from any folder.
            return [answer.row(Path(self.library.photos[number]).absolute().as_posix())] if answer else []

        descriptions = {
            "confirm": "accepted the labels",
            "accept": f"{field} “{label}”",
            "reject": f"not {field} “{label}”",
            "forget": f"left “{label}” to the model",
            "empty": f"no {field}",
            "reopen": f"left the {field} to the model",
            "clear": "cleared the answer",
        }
        if action not in descriptions:
            raise InputError(f"There is no action {action!r}.")
        subject = Path(self.library.photos[numbers[0]]).name if len(numbers) == 1 else counted(len(numbers), "photo")
        self.answers.change(numbers, edit, f"{subject}: {descriptions[action]}")

    def refit(self, answers: Answers, progress: Progress) -> Learnt:
        library = self.library
        learnt = library.learn({number: Answer.of(rows) for number, rows in answers.items()}, progress)
        answered, unanswered = self._answered_and_not(answers)
        compared = self._nearest(unanswered, answered)
        before = map(shown_labels, library.labellings(compared))
        after = map(shown_labels, library.labellings(compared, learnt))
        changed = {}
        for number, old, new in zip(compared.tolist(), before, after, strict=True):
            differences = _differences(old, new)
            if differences:
                changed[number] = differences
        library.annotator = learnt
        others = counted(len(compared), "other photo")
        if len(compared) < len(unanswered):
            others = f"{len(compared):,} photos most like them"
        commonest = Counter(difference for some in changed.values() for difference in some).most_common(4)
        examples = ", ".join(f"{difference} on {count:,}" for difference, count in commonest)
        return Learnt(f"Of the {others}, {len(changed):,} changed{examples and ': '}{examples}.", changed)

    def save_model(self) -> None:
        self.library.annotator.save(self.model_path)

    def file(self, name: str) -> File | None:
        match = _PICTURE.fullmatch(name)
        if not match or int(match[1]) >= self.count:
            return None
        try:
            return File(picture(self.library.photos[int(match[1])], _SIDES[match[2]], "JPEG", quality=88), "image/jpeg")
        except UnreadablePhotoError:
            return None

    def _number_of(self, row: Row) -> int | None:
        name = row.get("image")
        if not isinstance(name, str):
            raise InputError('an answer for a photo needs its "image".')
        photo = self._photo_named(name)
        if photo is None:
            return None
        Answer.of([row]).check_fields(self._fields, name)
        return self.library.numbers[photo]

    def _labellings(self, numbers: list[int]) -> dict[int, Labelling]:
        ready = [number for number in numbers if self.library.has_vector[number]]
        return dict(zip(ready, self.library.labellings(ready), strict=True))

    def _labelled(self, number: int, labelling: Labelling, answer: Answer) -> Json:
        """The labels obey the answer, and the chances stay the model's, so that its guesses remain on offer."""
        obeyed = answer.applied_to(labelling) if answer else labelling
        return labelled({"image": self.library.photos[number], **labelling}) | {
            "uncertain": obeyed["uncertain"],
            "labels": shown_labels(obeyed),
            "answer": {"labels": answer.labels, "rejected": answer.rejected} if answer else None,
            "change": " ".join(self.learnt.changed.get(number, ())),
        }

    def _answered_and_not(self, answers: Answers) -> tuple[Ints, Ints]:
        """The numbers of the photos that have been read."""
        is_answered = np.zeros(self.count, bool)
        is_answered[list(answers)] = True
        return np.flatnonzero(self.library.has_vector & is_answered), np.flatnonzero(
            self.library.has_vector & ~is_answered
        )

    def _nearest(self, numbers: Ints, answered: Ints) -> Ints:
        """Those most like one of the latest answered photos, which is where learning changes most."""
        likeness = (self.library.vectors @ self.library.vectors[answered[-200:]].T).max(axis=1, initial=-1)
        return numbers[np.argsort(-likeness[numbers], kind="stable")[:_COMPARED]]


def _confirm(answer: Answer, labelling: Labelling) -> None:
    """Make the labels on show the user's own. A photo that shows none is said to have none."""
    shown = shown_labels(answer.applied_to(labelling))
    for field, labels in shown.items():
        if labels or not any(shown.values()):
            answer.labels[field] = labels


def _differences(old: dict[str, list[str]], new: dict[str, list[str]]) -> list[str]:
    """The labels gained and lost, as in "+cat" and "−dog"."""
    gained = [f"+{label}" for field in new for label in new[field] if label not in old[field]]
    lost = [f"−{label}" for field in old for label in old[field] if label not in new[field]]
    return list(dict.fromkeys(gained + lost))


def _doubt(labelling: Labelling) -> float:
    """How far the fields' best labels are from certain. There is little to say of a screenshot or a blank."""
    best = [likeliest[0]["probability"] for likeliest in labelling["fields"].values() if likeliest]
    return 0.01 if labelling["uncertain"] else 0.01 + sum(1 - chance for chance in best)


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]
