"""Aligner: which records each line describes, learnt from candidate sets alone."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tuplet.errors import InputError
from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.io.values import from_json, to_json
from tuplet.progress import SILENT, Progress
from tuplet.records.corpus import Corpus
from tuplet.records.links import Known, Links
from tuplet.records.mixture import Mixture
from tuplet.records.results import Alignment, alignments
from tuplet.records.scenario import MAX_LINE, Scenario, Scenarios, read_scenarios
from tuplet.records.schema import ID, TYPE, Facts, Schema
from tuplet.records.settings import Settings
from tuplet.records.training import FEW_LINES, fit_mixture

if TYPE_CHECKING:
    from tuplet.records.parser import Parser

METHODS = ("mixture", "arank", "likelihood")
RULES = ("full", "candidates")
_CHUNK = 2000  # scenarios or lines at a time


class Aligner:
    """Scenarios are JSON Lines files, or objects like {"id": "a", "text": "…", "records": [{…}, …]}.

    method: "mixture", or a `CandidateRanker` with the paper's loss ("arank") or the "likelihood".
    record_id: the field that names a record. By default its position does.
    type_field, ignore: the field with a record's type, and fields that must not be used.
    drop: records with any of these field values are no candidates.
    rule, together, negatives, C: the ranker's alone. The rule "full" abstains when a random record
        beats every candidate, and "candidates" always answers. When the best has a type in `together`,
        the next best of those types comes too. `negatives` and C are the paper's s and C.
    """

    KIND = "aligner"

    def __init__(
        self,
        method: str = "mixture",
        *,
        record_id: str | None = None,
        type_field: str = TYPE,
        ignore: Collection[str] = (),
        drop: Mapping[str, Any] | None = None,
        rule: str = "full",
        together: Sequence[str] = (),
        negatives: float | None = None,
        C: float | None = None,
        settings: Settings = Settings(),  # noqa: B008, as it is frozen
        progress: Progress = SILENT,
    ) -> None:
        if method not in METHODS or rule not in RULES:
            raise InputError(f"Choose a method from {METHODS} and a rule from {RULES}, not {method!r} and {rule!r}.")
        if method == "mixture" and (rule != "full" or together or negatives or C):
            raise InputError("rule, together, negatives and C belong to the methods arank and likelihood.")
        self.method, self.record_id, self.type_field, self.ignore = method, record_id, type_field, list(ignore)
        self.drop, self.rule, self.together, self.negatives, self.C = (
            dict(drop or {}),
            rule,
            list(together),
            negatives,
            C,
        )
        self.settings, self.progress = settings, progress
        self._schema = Schema({})
        self._model: Any = None
        self._examples: list[tuple[str, Facts]] = []
        self._parser: Any = None

    def fit(self, scenarios: Scenarios, known: Links | Known | None = None) -> Self:
        """Learn from texts and their candidates. `known` holds confirmed (id, line, record id), or is a file."""
        self.fit_align(scenarios, known)
        return self

    def fit_align(
        self, scenarios: Scenarios, known: Links | Known | None = None, *, check_known: bool = True
    ) -> Iterator[Alignment]:
        """Learn now, and give the same scenarios' alignments.

        This beats `fit` then `align`, because no scenario is judged by the word counts of its own text.
        """
        found, links = list(self._read(scenarios)), Known.given(known)
        self._schema = Schema.infer(
            (r for scenario in found for r in scenario.records), self._ignored(), self.type_field
        )
        corpus = Corpus(found, self._schema, or_nothing=self.method == "mixture")
        confirmed = links.among(found, corpus)
        if check_known:
            links.check_all_used()
        self._model, self._parser, self._examples = None, None, []
        usable = np.count_nonzero(np.diff(corpus.layout.link_starts) * np.diff(corpus.layout.token_starts))
        if usable < FEW_LINES:
            self.progress.note(
                f"Only {usable} lines have words and candidates: too little to learn much from. "
                "The answers rest mostly on spelling and on matching numbers."
            )
        if not usable:
            return alignments(
                found, corpus, np.zeros(len(corpus.link_lines)), np.zeros(len(corpus.link_lines), bool), links
            )
        if self.method == "mixture":
            self._model, probabilities = fit_mixture(corpus, confirmed, self.settings, self.progress)
            chosen = probabilities > 0.5
        else:
            from tuplet.estimators.candidate_ranker import CandidateRanker
            from tuplet.records.ranked import fit_ranked

            loss, c = "hinge" if self.method == "arank" else "likelihood", 1 / self.C if self.C else "auto"
            ranker = CandidateRanker(loss, c=c, negatives=self.negatives or 4, background=1)
            self._model = fit_ranked(corpus, found, confirmed, ranker, self.progress)
            corpus, probabilities, chosen = self._model.align(found, self._schema, self.rule, self.together)
        lines = [line for scenario in found for line in scenario.lines]
        pairs = zip(corpus.link_lines[chosen], corpus.link_records[chosen], strict=True)
        self._examples = [(lines[line], corpus.facts[record]) for line, record in pairs]
        return alignments(found, corpus, probabilities, chosen, links)

    def align(self, scenarios: Scenarios, known: Links | Known | None = None) -> list[Alignment]:
        """For each line, the ids of the records that it describes, and every candidate's probability."""
        return list(self.stream(scenarios, known))

    def stream(self, scenarios: Scenarios, known: Links | Known | None = None) -> Iterator[Alignment]:
        """`align`, in constant memory."""
        model, remaining, links, done = self._fitted(), self._read(scenarios), Known.given(known), 0
        schema = replace(self._schema, kinds=self._schema.kinds | dict.fromkeys(self._ignored(), ID))
        while chunk := list(islice(remaining, _CHUNK)):
            if isinstance(model, Mixture):
                corpus = Corpus(chunk, schema, model.words, or_nothing=True)
                probabilities = model.align(corpus, links.among(chunk, corpus))
                chosen = probabilities > 0.5
            else:
                corpus, probabilities, chosen = model.align(chunk, schema, self.rule, self.together)
            yield from alignments(chunk, corpus, probabilities, chosen, links)
            self.progress.update("Aligning", done := done + len(chunk))
        links.check_all_used()

    def parse(self, lines: Iterable[str], k: int = 1) -> list[list[dict[str, Any]]]:
        """With no candidates, each line's k most probable records, as {"probability": …, "record": {…}}."""
        if isinstance(lines, str) or k < 1:
            raise InputError("Pass a list of lines, and a k of 1 or more.")
        if (parser := self._learnt_parser()) is None:
            raise InputError("No line was aligned in training, so this model cannot parse.")
        remaining, found = iter(lines), []
        while chunk := list(islice(remaining, _CHUNK)):
            if max(map(len, chunk)) > MAX_LINE:
                raise InputError(f"A line has more than {MAX_LINE:,} characters.")
            found += parser.parse(chunk, k, self.type_field)
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds words of the texts and values of the records."""
        model, parser = dict(vars(self._fitted())), self._learnt_parser()
        if self.method == "mixture":
            model["settings"] = None
        else:
            model["ranker"] = model["ranker"].state()
        options = {name: value for name, value in vars(self).items() if name[0] != "_" and name != "progress"}
        state = {
            "options": options | {"settings": asdict(self.settings)},
            "kinds": self._schema.kinds,
            "model": model,
            "parser": parser and vars(parser),
        }
        arrays: dict[str, Any] = {}
        write_model(path, ModelFile(self.KIND, {name: to_json(part, arrays) for name, part in state.items()}, arrays))

    @classmethod
    def load(cls, path: str | os.PathLike[str], progress: Progress = SILENT) -> Self:
        file = read_model(path, cls.KIND)
        options, kinds, model, parser = (
            from_json(file.metadata[name], file.arrays) for name in ("options", "kinds", "model", "parser")
        )
        options["settings"] = Settings(**options["settings"])
        aligner = cls(**options, progress=progress)
        aligner._schema, aligner._parser = Schema(kinds, aligner.type_field), parser
        if aligner.method == "mixture":
            aligner._model = Mixture.restored(model, aligner.settings)
        else:
            from tuplet.estimators.candidate_ranker import CandidateRanker
            from tuplet.records.ranked import Ranked

            model["ranker"] = CandidateRanker.from_state(model["ranker"])
            aligner._model = Ranked(**model)
        return aligner

    def _ignored(self) -> list[str]:
        return [*self.ignore, *filter(None, [self.record_id])]

    def _fitted(self) -> Any:
        if self._model is None:
            raise InputError("The aligner has learnt nothing. Fit it to lines that have candidates.")
        return self._model

    def _learnt_parser(self) -> "Parser | None":
        """Learnt, or unpacked, only when it is wanted: aligning does not need scikit-learn."""
        from tuplet.records.parser import Parser, fit_parser

        self._fitted()
        if isinstance(self._parser, dict):
            self._parser = Parser(**self._parser)
        elif self._parser is None and self._examples:
            self._parser, self._examples = fit_parser(self._examples, self.progress), []
        return self._parser

    def _read(self, scenarios: Scenarios) -> Iterator[Scenario]:
        for scenario in read_scenarios(scenarios, self.record_id):
            if self.drop:
                kept = [
                    n
                    for n, r in enumerate(scenario.records)
                    if all(str(r.get(f)) != str(v) for f, v in self.drop.items())
                ]
                columns = {name: getattr(scenario, name) for name in ("records", "record_ids", "distances")}
                scenario = replace(
                    scenario, **{name: [column[n] for n in kept] for name, column in columns.items() if column}
                )
            yield scenario
