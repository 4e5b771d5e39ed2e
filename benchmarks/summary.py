"""Where Tuplet wins and loses: each row takes one figure from another table, and that of the strongest peer there."""

from dataclasses import dataclass

_LEVEL = 0.1  # With no interval, figures that differ by less than this share are level.
_TEXT_PEERS = ["TF-IDF", "`bm25s`", "`skrub.fuzzy_join`"]


@dataclass
class Contest:
    task: str
    ours: float | list[float]  # a figure, or one with its interval
    peers: dict[str, float | list[float]]
    unit: str = ""
    is_time: bool = False  # so that less is better
    is_headline: bool = False  # The README shows these. None was scored on data that chose a default.

    def row(self):
        best = min if self.is_time else max
        peer = best(self.peers, key=lambda name: _value(self.peers[name]))
        theirs = _value(self.peers[peer])
        return {
            "Task": self.task,
            "Tuplet": self._shown(_value(self.ours)),
            "Best other": self._shown(theirs),
            "Which is": peer,
            "Tuplet is": self._verdict(theirs),
        }

    def _shown(self, value):
        figure = f"{value:.2g}" if value < 1 else f"{value:.1f}"
        return figure + self.unit

    def _verdict(self, theirs):
        if isinstance(self.ours, list):
            ours, low, high = self.ours
        else:
            ours, low, high = self.ours, self.ours * (1 - _LEVEL), self.ours * (1 + _LEVEL)
        if low <= theirs <= high:
            return "level"
        if self.is_time:
            return f"**{theirs / ours:.1f}× faster**" if ours < theirs else f"{ours / theirs:.1f}× slower"
        return "**ahead**" if ours > theirs else "behind"


def summary_tables(tables):
    contests = [*_photo_contests(tables), *_text_contests(tables), *_speed_contests(tables)]
    return {
        "wins and losses": [contest.row() for contest in contests],
        "headline": [contest.row() for contest in contests if contest.is_headline],
    }


def _value(figure):
    return figure[0] if isinstance(figure, list) else figure


def _by_system(rows, column, suffix=""):
    """Tuplet's figure and the peers', from the rows whose system's name ends in `suffix`."""
    figures = {row["System"].removesuffix(suffix): row[column] for row in rows if row["System"].endswith(suffix)}
    return figures.pop("Tuplet"), figures


def _find(rows, column, start):
    return next(row for row in rows if row[column].startswith(start))


def _photo_contests(tables):
    everyday = tables["everyday"]
    rare = _by_system(tables["rare subjects and places"], "Exact", ", untouched half")
    by_role, phrasings = _by_system(tables["search, test"], "Mean average precision")
    text_search = {"SigLIP 2 text search": max(phrasings.values())}
    few = _by_system(tables["one caption"], "hit@5, test")
    many = tables["photo alternatives"]
    extractor, svm = tables["extraction"]
    return [
        Contest("Name a photo's subject", *_by_system(everyday, "Subject"), "%", is_headline=True),
        Contest("Right keywords per photo", *_by_system(everyday, "Keywords"), is_headline=True),
        Contest("Share of keywords that are right", *_by_system(everyday, "Their precision"), "%", is_headline=True),
        Contest("Name a rare subject exactly", *rare, "%"),
        Contest("Search by role, mean average precision", by_role, text_search, is_headline=True),
        Contest("Search by a sentence, right photo first", *_by_system(tables["text search"], "First"), "%"),
        Contest("A right tuple in five, from 300 photos with a caption each", *few, "%", is_headline=True),
        Contest("The same, from 6,000 with five each", *_by_system(many, "hit@5, test", ", 6,000 photos"), "%"),
        Contest("Precision, from those 6,000", *_by_system(many, "Precision, test", ", 6,000 photos"), "%"),
        Contest("Read a caption's tuples, F1", extractor["F1"], {"Dependency-path SVM": svm["F1"]}),
    ]


def _text_contests(tables):
    tasks = {
        "`abt-buy`": "Link shop listings to a catalogue, F1",
        "`hockey`": "Link Finnish hockey reports to events, F1",
        "`nba`": "Link basketball reports to box scores, F1",
        "`itrust`": "Link long use cases to Java classes, F1",
    }
    contests = []
    for name, task in tasks.items():
        row = _find(tables["sets that chose nothing"], "Set", name)
        contests.append(Contest(task, row["Tuplet"], {peer: row[peer] for peer in _TEXT_PEERS}, is_headline=True))

    peers = {row["System"]: row["F1"] for row in tables["text alternatives"] if row["Data"] == "Weather"}
    weather = _find(tables["aligner"], "Data", "Weather")
    contests.append(Contest("Link forecasts to coded records, F1", weather["F1"], peers))

    catalogue = _by_system(tables["whole catalogue"], "Texts given their row, %")
    contests.append(Contest("Find one of 100,000 products", *catalogue, "%"))
    for row in tables["partial labels"]:
        peers = {"PRODEN": row["PRODEN, its best with gold"]}
        contests.append(Contest(f"Learn from candidate sets, {row['Data']}", row["`CandidateRanker()`"], peers, "%"))
    return contests


def _speed_contests(tables):
    def race(task, work, peer, **options):
        row = next(row for row in tables["speed"] if work in row["Work"])
        return Contest(task, row["Tuplet, s"], {peer: row["Other, s"]}, " s", is_time=True, **options)

    catalogue = _by_system(tables["whole catalogue"], "Seconds")
    return [
        race("Label 1,024 small photos, with VNNI", "1,024 new", "Plain OpenVINO", is_headline=True),
        race("Label 256 photos of 12 megapixels, with VNNI", "12-megapixel", "Plain OpenVINO"),
        race("Label 128 small photos, with AVX2 alone", "capped at AVX2", "Plain OpenVINO", is_headline=True),
        Contest("Link 10,000 texts to 100,000 products", *catalogue, " s", is_time=True, is_headline=True),
        race("Link 23,544 forecasts with a saved model", "23,544 Weather", "TF-IDF"),
        race("A CRF's gradient, 6,000 rows of 3 × 400 labels", "CRF loss and gradient", "pytorch-crf"),
    ]
