"""Aligner: which records each line describes, with no labelled example."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tuplet.core.arrays import spread, starts
from tuplet.errors import InputError
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.collector import collector_paused
from tuplet.parallel.maps import batched, distribute, ordered_map
from tuplet.progress import SILENT, Progress
from tuplet.records.batch import Batch, make_batch
from tuplet.records.layouts import alignment_results
from tuplet.records.limits import Limits
from tuplet.records.links import Answers, Known, Links
from tuplet.records.method import Method, Scores
from tuplet.records.methods import RankerOptions, new_method
from tuplet.records.mixture.settings import Settings
from tuplet.records.model_files import KIND, SavedAligner, read_aligner, write_aligner
from tuplet.records.parser.examples import Examples
from tuplet.records.portions import in_chunks, in_parts, learning_sample
from tuplet.records.profiling import infer_schema
from tuplet.records.results import Alignment, Summary, alignments
from tuplet.records.scenario import MAX_LINE, Scenario, Scenarios, read_scenarios, table_offsets
from tuplet.records.schema import CATEGORY, ID, Schema
from tuplet.records.scored import Scored
from tuplet.results.collection import Results

if TYPE_CHECKING:
    from tuplet.records.parser.model import Parser

_FEW_LINES = 100
_PARSED_AT_ONCE = 2000  # lines


class Aligner:
    """Scenarios are JSON Lines files, or objects like {"id": "a", "text": "…", "records": [{…}, …]}.

    method: "mixture" for the built-in scorer, corrected by a word mixture. Or a `CandidateRanker` with the
        paper's loss ("arank") or the "likelihood".
    record_id: the field that names a record. By default its position does.
    type_field, ignore: the field with a record's type, which is otherwise found, and fields that must not be used.
    drop: records with any of these field values are no candidates.
    at_most, at_least: how many links a line has. one_to_one: a line has one record at most, and a record one line.
    threshold: the probability from which a record is aligned. All four are estimated unless given.
    rule, together, negatives, C: the ranker's alone. The rule "full" abstains when a random record
        beats every candidate, and "candidates" always answers. When the best has a type in `together`,
        the next best of those types comes too. `negatives` and C are the paper's s and C.
    cluster: a `dask.distributed.Client`, or its scheduler's address. It aligns; learning stays here.

    After aligning, `summary` says what was found.
    """

    KIND = KIND

    def __init__(
        self,
        method: str = "mixture",
        *,
        record_id: str | None = None,
        type_field: str | None = None,
        ignore: Collection[str] = (),
        drop: Mapping[str, Any] | None = None,
        at_most: int | None = None,
        at_least: int = 0,
        one_to_one: bool = False,
        threshold: float | None = None,
        rule: str = "full",
        together: Sequence[str] = (),
        negatives: float | None = None,
        C: float | None = None,
        settings: Settings = Settings(),  # noqa: B008, as it is frozen
        cluster: Cluster = None,
        progress: Progress = SILENT,
    ) -> None:
        self.method, self.record_id, self.type_field = method, record_id, type_field
        self.ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        self.drop = dict(drop or {})
        self.limits = Limits(at_most, at_least, one_to_one, threshold)
        self.ranker_options = RankerOptions(rule, list(together), negatives, C)
        self.ranker_options.check(method)
        self.settings, self.cluster, self.progress = settings, cluster, progress
        self.training: dict[str, int] = {}  # counts of what was learnt from
        self.data: list[str] = []  # the names of the files that it was in
        self.summary: Summary | None = None
        self._schema = Schema({})
        self._model: Method | None = None
        self._examples: Examples | None = None
        self._parser: Parser | None = None

    def fit(self, scenarios: Scenarios, known: Links | Known | None = None) -> Self:
        """Learn from texts and their candidates.

        `known` is a file, or holds confirmed (id, line, record id), or rows such as
        {"id": "a", "line": 0, "aligned": [2], "settled": True}. A settled line has exactly those links.
        """
        links = Known.given(known)
        self._learn(list(read_scenarios(scenarios, self.record_id)), links, explain=False)
        if links is not known:  # a caller's own `Known` may hold links of what it will align next
            links.check_all_used()
        return self

    def fit_align(
        self, scenarios: Scenarios, known: Links | None = None, *, explain: bool = False
    ) -> Results[Alignment]:
        """Learn, and align the same scenarios.

        This beats `fit` then `align`, because no scenario is judged by the word counts of its own text.
        """
        return alignment_results(self.fit_stream(scenarios, known, explain=explain))

    def fit_stream(
        self, scenarios: Scenarios, known: Links | Known | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """`fit_align`, which learns now and gives the alignments as they are asked for."""
        everything, links = list(read_scenarios(scenarios, self.record_id)), Known.given(known)
        sample, scored = self._learn(everything, links, explain)
        links.check_all_used()
        rest = sorted(set(range(len(everything))).difference(sample))
        return self._aligned([_Part(everything, rest, [scored])], links, explain)

    def align(self, scenarios: Scenarios, known: Links | None = None, *, explain: bool = False) -> Results[Alignment]:
        """For each line, the ids of the records that it describes, and its candidates' probabilities.

        With `explain`, each likely candidate also has the `words` that speak for it.
        """
        return alignment_results(self.stream(scenarios, known, explain=explain))

    def stream(
        self, scenarios: Scenarios, known: Links | Known | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """`align`, in constant memory."""
        links, wide = Known.given(known), self._fitted().wide
        parts = in_parts(read_scenarios(scenarios, self.record_id), wide)
        yield from self._aligned((_Part(part, range(len(part)), []) for part in parts), links, explain)
        links.check_all_used()

    def parse(self, lines: Iterable[str], k: int = 1) -> list[list[dict[str, Any]]]:
        """With no candidates, each line's k most probable records, as {"probability": …, "record": {…}}.

        A line about something else gets none.
        """
        if isinstance(lines, str) or k < 1:
            raise InputError("Pass a list of lines, and a k of 1 or more.")
        if (parser := self._learnt_parser()) is None:
            raise InputError("No line was aligned in training, so this model cannot parse.")
        parsed = []
        for chunk in batched(lines, _PARSED_AT_ONCE):
            if max(map(len, chunk)) > MAX_LINE:
                raise InputError(f"A line has more than {MAX_LINE:,} characters.")
            parsed += parser.parse(chunk, k, self._schema)
        return parsed

    def phrases(self) -> dict[str | None, dict[str, list[str]]]:
        """The phrases that speak most for each value, by field, and under None for each type."""
        parser = self._learnt_parser()
        return deepcopy(parser.phrases) if parser else {}

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each field of the records is read as a category, a number, text, a code or an id."""
        return dict(self._schema.kinds)

    @property
    def trust(self) -> float:
        """The weight, from 0 to 1, of the words that it learnt against spelling and numbers."""
        return self._fitted().trust

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds words and values that several texts share."""
        saved = SavedAligner(
            method=self.method,
            record_id=self.record_id,
            ignore=self.ignore,
            limits=self.limits,
            ranker_options=self.ranker_options,
            training=self.training,
            data=self.data,
            schema=self._schema,
            model=self._fitted(),
            parser=self._learnt_parser(),
        )
        write_aligner(path, saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, cluster: Cluster = None, progress: Progress = SILENT) -> Self:
        saved = read_aligner(path)
        aligner = cls(
            saved.method,
            record_id=saved.record_id,
            ignore=saved.ignore,
            drop=saved.schema.drop,
            cluster=cluster,
            progress=progress,
        )
        aligner.limits, aligner.ranker_options, aligner.training = saved.limits, saved.ranker_options, saved.training
        aligner._schema, aligner._model, aligner._parser = saved.schema, saved.model, saved.parser
        aligner.data = saved.data
        return aligner

    @collector_paused()
    def _learn(self, scenarios: list[Scenario], links: Known, explain: bool) -> tuple[list[int], Scored]:
        """The numbers of the scenarios that it learnt from, and their links."""
        model = new_method(self.method, self.ranker_options, self.settings)
        numbers = learning_sample(scenarios, links, model.wide)
        sample = [scenarios[number] for number in numbers]
        self._schema = replace(infer_schema(sample, self.ignore, self.type_field, self.record_id), drop=self.drop)
        known = links.among(sample)
        batch = make_batch(sample, self._schema, known, model.wide)
        self._check_types(batch)
        self.training = {
            "scenarios": len(sample),
            "lines": batch.n_lines,
            "candidates": sum(scenario.n_candidates for scenario in sample),
        }
        usable = np.count_nonzero(np.diff(batch.link_starts) * batch.spoken)
        if usable < _FEW_LINES:
            self.progress.note(f"Only {usable} lines have words and candidates: too little to learn much from.")

        scores = model.fit(batch, self.progress) if usable else _no_scores(batch)
        self._model = model if usable else None
        self._examples, self._parser = Examples.of(batch, scores.chosen), None
        scored = _scored(batch, scores, known, self.limits, explain)
        return numbers, scored.renumbered(_line_numbers(scenarios, numbers))

    def _aligned(self, parts: Iterable["_Part"], links: Known, explain: bool) -> Iterator[Alignment]:
        model = self._model
        id_field = {self.record_id: ID} if self.record_id else {}  # unless training found that texts quote it
        schema = replace(self._schema, kinds=id_field | self._schema.kinds | dict.fromkeys(self.ignore, ID))
        own_threshold = model.threshold if model else None
        threshold = own_threshold if self.limits.threshold is None else self.limits.threshold
        self.summary = summary = Summary(model.trust if model else 0.0, threshold)
        waiting: deque[tuple[_Part, list[int], bool]] = deque()

        def tasks() -> Iterator[tuple[list[Scenario], Answers]]:
            for part in parts:
                chunks = list(in_chunks(part.scenarios, part.unscored, model.wide if model else 0))
                for numbers in chunks:
                    waiting.append((part, numbers, numbers is chunks[-1]))
                    chunk = [part.scenarios[number] for number in numbers]
                    yield chunk, links.among(chunk)

        # One chunk is scored while the next is read and the last is written.
        score = partial(_score_chunk, model, schema, self.limits, explain)
        done = 0
        for scored in distribute(partial(ordered_map, score, workers=2, ahead=3), tasks(), self.cluster, 1):
            part, numbers, is_last = waiting.popleft()
            part.scored.append(scored.renumbered(_line_numbers(part.scenarios, numbers)))
            if numbers:
                self.progress.update("Aligning", done := done + len(numbers))
            if is_last:
                settled = self.limits.impose(Scored.joined(part.scored), table_offsets(part.scenarios), own_threshold)
                for alignment in alignments(part.scenarios, settled, schema):
                    summary.count(alignment)
                    yield alignment

    def _check_types(self, batch: Batch) -> None:
        if self.type_field is None or not batch.facts or any(facts.type for facts in batch.facts):
            return
        if self.type_field != "type":
            fields = ", ".join(name for name, kind in self._schema.kinds.items() if kind == CATEGORY)
            raise InputError(
                f"No record has the field {self.type_field!r} (fields of categories: {fields or 'none'}).\n"
                "Name one of those with --type."
            )

    def _fitted(self) -> Method:
        if self._model is None:
            raise InputError("The aligner has learnt nothing. Fit it to lines that have candidates.")
        return self._model

    def _learnt_parser(self) -> "Parser | None":
        """Learnt only when it is wanted: aligning does not need scikit-learn."""
        self._fitted()
        if self._examples:
            from tuplet.records.parser.training import fit_parser

            self._parser, self._examples = fit_parser(self._examples, self.progress), None
        return self._parser


@dataclass
class _Part:
    """Scenarios whose links are settled together."""

    scenarios: list[Scenario]
    unscored: Sequence[int]
    scored: list[Scored]


def _line_numbers(scenarios: Sequence[Scenario], numbers: Sequence[int]) -> np.ndarray:
    """The numbers of some scenarios' lines, among the lines of them all."""
    sizes = np.array([len(scenario.lines) for scenario in scenarios], dtype=np.int64)
    return spread(starts(sizes)[list(numbers)], sizes[list(numbers)])


def _score_chunk(
    model: Method | None, schema: Schema, limits: Limits, explain: bool, task: tuple[list[Scenario], Answers]
) -> Scored:
    scenarios, known = task
    batch = make_batch(scenarios, schema, known, model.wide if model else 0)
    scores = model.score(batch) if model and len(batch.link_lines) else _no_scores(batch)
    return _scored(batch, scores, known, limits, explain)


def _no_scores(batch: Batch) -> Scores:
    return Scores(np.zeros(len(batch.link_lines)), np.zeros(len(batch.link_lines), bool), lambda links: {})


def _scored(batch: Batch, scores: Scores, known: Answers, limits: Limits, explain: bool) -> Scored:
    scored = Scored.of(batch, scores, explain=explain, with_copies=limits.one_to_one, at_least=limits.at_least)
    return Scored.joined([scored, Scored.confirmed_links(known)])
