"""Aligner: which records each line describes, learnt with no labelled example.

A line takes this path, whether or not it is learnt from:

    scenario.read_scenarios   the input, as scenarios
    batch.make_batch          every (line, candidate) link, as flat arrays
    Method.fit, Method.score  a probability for each link
    Limits.impose             the user's limits on the number of links
    results.alignments        a dict for each line, in the caller's own ids

`Aligner` learns, and `pipeline.Pipeline` takes a stream of scenarios through those steps.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from tuplet.errors import InputError
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.collector import collector_paused
from tuplet.parallel.maps import batched
from tuplet.progress import Progress, as_progress
from tuplet.records.batch import Batch, make_batch
from tuplet.records.known_links import KnownLinks, LinkSource
from tuplet.records.layouts import alignment_results
from tuplet.records.limits import Limits
from tuplet.records.method import Method, NoMethod
from tuplet.records.methods import RankerOptions, new_method
from tuplet.records.mixture.settings import Settings
from tuplet.records.model_files import KIND, SavedAligner, read_aligner, write_aligner
from tuplet.records.parser.examples import Examples
from tuplet.records.parses import Parse, checked_lines
from tuplet.records.pipeline import Part, Pipeline
from tuplet.records.portions import in_parts, learning_sample
from tuplet.records.profiling import infer_schema
from tuplet.records.results import Alignment, Summary
from tuplet.records.scenario import Scenario, Scenarios, read_scenarios
from tuplet.records.schema import CATEGORY, ID, TYPE, Schema, as_names
from tuplet.records.scored import Scored
from tuplet.results.collection import Results
from tuplet.text.counting import counted

if TYPE_CHECKING:
    from tuplet.records.parser.model import Parser

_FEW_LINES = 100
_LINES_PARSED_AT_ONCE = 2000


class Aligner:
    """Learns which records each line of a text describes, from texts and their candidate records alone.

    A scenario is a text with its candidates: {"id": "a", "text": "…", "records": [{…}, …]}. The text may be a list
    of lines. The methods take one scenario, a list of them, a data frame with those columns, or JSON Lines files.
    For a table of texts and a table of records, use `tuplet.align`.

    method: "mixture" is the built-in scorer, corrected by a word mixture. The others are a `CandidateRanker`,
        with the paper's loss ("arank") or the "likelihood".
    record_id: the field that names a record. By default, a record is named by its position.
    type_field: the field that holds a record's type. By default, it is inferred.
    ignore: fields that must not be used.
    drop: {field: value}. A record with any of these values is not a candidate.
    at_most, at_least: limits on the number of records that a line is linked to.
    one_to_one: link each line to one record at most, and each record to one line at most.
    threshold: the probability above which a record is linked. By default, it is estimated.
    settings: the constants of the word mixture.
    cluster: a `dask.distributed.Client`, or its scheduler's address. It does the aligning, but not the learning.
    progress: True for progress bars, or a `tuplet.progress.Progress`.

    Four more options are for the two rankers only:

    rule: "full" abstains when a random record beats every candidate, and "candidates" always answers.
    together: types of record. When the best candidate has one of them, the next best of those types is linked too.
    negatives, C: the paper's s and C. By default, s is 4 and C is chosen on held-out lines.

    After aligning, `summary` counts the lines and links of that run.
    """

    KIND = KIND

    def __init__(
        self,
        method: str = "mixture",
        *,
        record_id: str | None = None,
        type_field: str | None = None,
        ignore: str | Collection[str] = (),
        drop: Mapping[str, object] | None = None,
        at_most: int | None = None,
        at_least: int = 0,
        one_to_one: bool = False,
        threshold: float | None = None,
        rule: str = "full",
        together: str | Sequence[str] = (),
        negatives: float | None = None,
        C: float | None = None,
        settings: Settings = Settings(),  # noqa: B008, as it is frozen
        cluster: Cluster = None,
        progress: Progress | bool = False,
    ) -> None:
        self.method = method
        self.record_id = record_id
        self.type_field = type_field
        self.ignore = as_names(ignore)
        self.drop = dict(drop or {})
        self.limits = Limits(at_most, at_least, one_to_one, threshold)
        self.ranker_options = RankerOptions(rule, as_names(together), negatives, C)
        self.ranker_options.check(method)
        self.settings = settings
        self.cluster = cluster
        self.progress = as_progress(progress)

        self.training: dict[str, int] = {}  # how many scenarios, lines and candidates it learnt from
        self.data: list[str] = []  # the names of the files that they were in
        self.summary: Summary | None = None
        self._schema = Schema({})
        self._model: Method | None = None
        self._parser_examples: Examples | None = None  # kept until the parser is first needed
        self._parser: Parser | None = None

    def __repr__(self) -> str:
        options = {"record_id": self.record_id, "type_field": self.type_field, "ignore": self.ignore, "drop": self.drop}
        arguments = [repr(self.method)]
        arguments += [f"{name}={value!r}" for name, value in options.items() if value]
        arguments += [f"{name}={value!r}" for name, value in self.limits.given().items()]
        state = "not fitted"
        if self._model is not None:
            state = f"fitted to {self.training['lines']:,} lines, trust {self.trust:.0%}"
        return f"<Aligner({', '.join(arguments)}): {state}>"

    def fit(self, scenarios: Scenarios, known: LinkSource | KnownLinks | None = None) -> Self:
        """Learn from texts and their candidates.

        `known` holds links that you have confirmed: a file, a data frame, (id, line, record id) triples, or rows such
        as {"id": "a", "line": 0, "aligned": [2], "settled": True}. A settled line has exactly those links.
        """
        all_scenarios = list(read_scenarios(scenarios, self.record_id))
        links = KnownLinks.of(known)
        self._learn(all_scenarios, links, explain=False)
        if links is not known:  # a caller's own `KnownLinks` may also cover what it will align next
            links.check_all_used()
        return self

    def fit_align(
        self, scenarios: Scenarios, known: LinkSource | None = None, *, explain: bool = False
    ) -> Results[Alignment]:
        """Learn, and align the same scenarios. The arguments are those of `align`.

        This beats `fit` followed by `align`, because no scenario is judged by the word counts of its own text.
        """
        return alignment_results(self.fit_stream(scenarios, known, explain=explain))

    def fit_stream(
        self, scenarios: Scenarios, known: LinkSource | KnownLinks | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """Like `fit_align`, but the alignments come one at a time. The learning is done before this returns."""
        all_scenarios = list(read_scenarios(scenarios, self.record_id))
        links = KnownLinks.of(known)
        part = self._learn(all_scenarios, links, explain)
        links.check_all_used()
        return self._align_parts([part], links, explain)

    def align(
        self, scenarios: Scenarios, known: LinkSource | None = None, *, explain: bool = False
    ) -> Results[Alignment]:
        """For each line, the ids of the records that it describes, and its candidates' probabilities.

        `known` is as in `fit`. With `explain`, each likely candidate also has the `words` that support it.
        """
        return alignment_results(self.stream(scenarios, known, explain=explain))

    def stream(
        self, scenarios: Scenarios, known: LinkSource | KnownLinks | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """Like `align`, but the alignments come one at a time, so memory stays constant."""
        links = KnownLinks.of(known)
        parts = in_parts(read_scenarios(scenarios, self.record_id), self._fitted_model().wide)
        yield from self._align_parts(map(Part, parts), links, explain)
        links.check_all_used()

    def parse(self, lines: Iterable[str | None], k: int = 1) -> list[list[Parse]]:
        """Each line's k most probable records, as {"probability": …, "record": {…}}. It needs no candidates.

        A blank line, or one about something else, gets an empty list.
        """
        if k < 1:
            raise InputError(f"k is {k}, and must be 1 or more.")
        parser = self._fitted_parser()
        if parser is None:
            raise InputError("No line was aligned in training, so this model cannot parse.")
        parses: list[list[Parse]] = []
        for chunk in batched(checked_lines(lines), _LINES_PARSED_AT_ONCE):
            parses += parser.parse(chunk, k, self._schema)
        return parses

    def phrases(self) -> dict[str | None, dict[str, list[str]]]:
        """The phrases that most strongly indicate each value, as {field: {value: phrases}}. Types are under None."""
        parser = self._fitted_parser()
        return deepcopy(parser.phrases) if parser else {}

    @property
    def kinds(self) -> dict[str, str]:
        """How each field of the records is read: as a "category", a "number", "text", a "code" or an "id"."""
        return dict(self._schema.kinds)

    @property
    def trust(self) -> float:
        """The weight, from 0 to 1, of the words that it learnt. The rest goes to spelling and numbers."""
        return self._fitted_model().trust

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds only words and values that two texts or more share."""
        saved = SavedAligner(
            method=self.method,
            record_id=self.record_id,
            ignore=self.ignore,
            limits=self.limits,
            ranker_options=self.ranker_options,
            training=self.training,
            data=self.data,
            schema=self._schema,
            model=self._fitted_model(),
            parser=self._fitted_parser(),
        )
        write_aligner(path, saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, cluster: Cluster = None, progress: Progress | bool = False) -> Self:
        """Open a file that `save` wrote. `cluster` and `progress` are as in the constructor."""
        saved = read_aligner(path)
        aligner = cls(
            saved.method,
            record_id=saved.record_id,
            ignore=saved.ignore,
            drop=saved.schema.drop,
            cluster=cluster,
            progress=progress,
        )
        aligner.limits = saved.limits
        aligner.ranker_options = saved.ranker_options
        aligner.training = saved.training
        aligner.data = saved.data
        aligner._schema = saved.schema
        aligner._model = saved.model
        aligner._parser = saved.parser
        return aligner

    @collector_paused()
    def _learn(self, scenarios: list[Scenario], links: KnownLinks, explain: bool) -> Part:
        """Learn from the scenarios, or from a sample of them. Those that it learnt from come back scored."""
        model = new_method(self.method, self.ranker_options, self.settings)
        numbers = learning_sample(scenarios, links, model.wide)
        sample = [scenarios[number] for number in numbers]
        schema = replace(infer_schema(sample, self.ignore, self.type_field, self.record_id), drop=self.drop)
        answers = links.among(sample)
        batch = make_batch(sample, schema, answers, model.wide)
        self._check_type_field(batch)

        usable_lines = int(np.count_nonzero(batch.has_words & (batch.links_per_line > 0)))
        scores = model.fit(batch, self.progress) if usable_lines else NoMethod().score(batch)
        has_learnt_words = usable_lines > 0 and self.method == "mixture" and model.trust > 0
        if usable_lines < _FEW_LINES and not has_learnt_words:
            self.progress.note(f"With {counted(usable_lines, 'usable line')}, there is too little to learn much from.")

        self.training = {
            "scenarios": len(sample),
            "lines": batch.n_lines,
            "candidates": sum(scenario.n_candidates for scenario in sample),
        }
        self._schema = schema
        self._model = model if usable_lines else None
        self._parser_examples = Examples.of(batch, scores.chosen)
        self._parser = None

        part = Part(scenarios)
        scored = Scored.of(
            batch, scores, answers, explain=explain, with_copies=self.limits.one_to_one, at_least=self.limits.at_least
        )
        part.add(numbers, scored)
        return part

    def _align_parts(self, parts: Iterable[Part], links: KnownLinks, explain: bool) -> Iterator[Alignment]:
        pipeline = Pipeline(self._model or NoMethod(), self._schema_for_aligning(), self.limits, explain)
        summary = Summary(pipeline.model.trust, pipeline.threshold)
        self.summary = summary
        for alignment in pipeline.run(parts, links, self.cluster, self.progress):
            summary.count(alignment)
            yield alignment

    def _schema_for_aligning(self) -> Schema:
        """`record_id` and `ignore` may name fields of a new table, which training never saw."""
        kinds = dict(self._schema.kinds)
        if self.record_id:
            kinds.setdefault(self.record_id, ID)  # unless training found that the texts quote it
        kinds.update(dict.fromkeys(self.ignore, ID))
        return replace(self._schema, kinds=kinds)

    def _check_type_field(self, batch: Batch) -> None:
        """Refuse a `type_field` that no record has, as it is probably misspelt."""
        if self.type_field in (None, TYPE) or not batch.facts:
            return
        if not any(facts.type for facts in batch.facts):
            fields = ", ".join(name for name, kind in batch.schema.kinds.items() if kind == CATEGORY)
            raise InputError(
                f"No record has the field {self.type_field!r} (fields of categories: {fields or 'none'}).\n"
                "Name one of those with --type."
            )

    def _fitted_model(self) -> Method:
        if self._model is None:
            raise InputError("The aligner has learnt nothing. Fit it to lines that have candidates.")
        return self._model

    def _fitted_parser(self) -> "Parser | None":
        """The parser, if any line was aligned. It is fitted on first use, as only it needs scikit-learn."""
        self._fitted_model()
        if self._parser_examples:
            from tuplet.records.parser.training import fit_parser

            self._parser = fit_parser(self._parser_examples, self.progress)
            self._parser_examples = None
        return self._parser
