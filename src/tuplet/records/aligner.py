"""Aligner: which records each line describes, learnt from candidate sets alone."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.errors import InputError
from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.io.results import Results
from tuplet.io.values import from_json, to_json
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute, ordered_map
from tuplet.progress import SILENT, Progress
from tuplet.records.batches import in_chunks, learning_sample
from tuplet.records.corpus import NOTHING, Corpus, Explain
from tuplet.records.layouts import alignment_layout
from tuplet.records.links import Known, Links
from tuplet.records.mixture import Mixture
from tuplet.records.results import Alignment, Scored, alignments
from tuplet.records.scenario import MAX_LINE, Scenario, Scenarios, read_scenarios
from tuplet.records.schema import CATEGORY, ID, TYPE, Facts, Schema
from tuplet.records.settings import Settings
from tuplet.records.training import fit_mixture

if TYPE_CHECKING:
    from tuplet.records.parser import Parser

METHODS = ("mixture", "arank", "likelihood")
RULES = ("full", "candidates")
_FEW_LINES = 100
_PARSED_AT_ONCE = 2000  # lines
_EXPLAINED = 0.1  # the probability from which a candidate gets its words


class Aligner:
    """Scenarios are JSON Lines files, or objects like {"id": "a", "text": "…", "records": [{…}, …]}.

    method: "mixture", or a `CandidateRanker` with the paper's loss ("arank") or the "likelihood".
    record_id: the field that names a record. By default its position does.
    type_field, ignore: the field with a record's type, and fields that must not be used.
    drop: records with any of these field values are no candidates.
    rule, together, negatives, C: the ranker's alone. The rule "full" abstains when a random record
        beats every candidate, and "candidates" always answers. When the best has a type in `together`,
        the next best of those types comes too. `negatives` and C are the paper's s and C.
    cluster: a `dask.distributed.Client`, or its scheduler's address. It aligns; learning stays here.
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
        cluster: Cluster = None,
        progress: Progress = SILENT,
    ) -> None:
        if method not in METHODS or rule not in RULES:
            raise InputError(f"Choose a method from {METHODS} and a rule from {RULES}, not {method!r} and {rule!r}.")
        if method == "mixture" and (rule != "full" or together or negatives or C):
            raise InputError("rule, together, negatives and C belong to the methods arank and likelihood.")
        self.method, self.record_id, self.type_field, self.ignore = method, record_id, type_field, list(ignore)
        self.drop, self.rule, self.together = dict(drop or {}), rule, list(together)
        self.negatives, self.C = negatives, C
        self.settings, self.cluster, self.progress = settings, cluster, progress
        self.training: dict[str, int] = {}  # counts of what was learnt from
        self._schema = Schema({})
        self._model: Any = None
        self._examples: list[tuple[str, Facts]] = []
        self._texts: list[Sequence[str]] = []
        self._parser: Any = None

    def fit(self, scenarios: Scenarios, known: Links | Known | None = None) -> Self:
        """Learn from texts and their candidates. `known` holds confirmed (id, line, record id), or is a file."""
        found, links = list(self._read(scenarios)), Known.given(known)
        self._learn(list(compress(found, learning_sample(found, links))), links, explain=False)
        if links is not known:  # a caller's own `Known` may hold links of what it will align next
            links.check_all_used()
        return self

    def fit_align(
        self, scenarios: Scenarios, known: Links | None = None, *, explain: bool = False
    ) -> Results[Alignment]:
        """Learn, and align the same scenarios.

        This beats `fit` then `align`, because no scenario is judged by the word counts of its own text.
        """
        return Results(self.fit_stream(scenarios, known, explain=explain), alignment_layout())

    def fit_stream(
        self, scenarios: Scenarios, known: Links | Known | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """`fit_align`, which learns now and gives the alignments as they are asked for."""
        found, links = list(self._read(scenarios)), Known.given(known)
        sampled = learning_sample(found, links)
        chosen = list(compress(found, sampled))
        learnt = alignments(chosen, self._learn(chosen, links, explain), links)
        links.check_all_used()
        rest = self._aligned(compress(found, ~sampled), links, explain)
        sources = (
            learnt if yes else rest for scenario, yes in zip(found, sampled, strict=True) for _ in scenario.lines
        )
        return map(next, sources)

    def align(self, scenarios: Scenarios, known: Links | None = None, *, explain: bool = False) -> Results[Alignment]:
        """For each line, the ids of the records that it describes, and every candidate's probability.

        With `explain`, each likely candidate also has the `words` that speak for it.
        """
        return Results(self.stream(scenarios, known, explain=explain), alignment_layout())

    def stream(
        self, scenarios: Scenarios, known: Links | Known | None = None, *, explain: bool = False
    ) -> Iterator[Alignment]:
        """`align`, in constant memory."""
        links = Known.given(known)
        yield from self._aligned(self._read(scenarios), links, explain)
        links.check_all_used()

    def _learn(self, found: list[Scenario], links: Known, explain: bool) -> Scored:
        self._schema = Schema.infer(
            (r for scenario in found for r in scenario.records), self._ignored(), self.type_field
        )
        corpus = Corpus(found, self._schema, or_nothing=self.method == "mixture")
        confirmed = links.among(found, corpus)
        self._check_types(corpus)
        self._model, self._parser, self._examples = None, None, []
        usable = np.count_nonzero(np.diff(corpus.layout.link_starts) * np.diff(corpus.layout.token_starts))
        self.training = {
            "scenarios": len(found),
            "lines": corpus.n_lines,
            "candidates": sum(len(s.records) for s in found),
        }
        if usable < _FEW_LINES:
            self.progress.note(
                f"Only {usable} lines have words and candidates: too little to learn much from. "
                "The answers rest mostly on spelling and on matching numbers."
            )
        if not usable:
            return Scored.of(corpus, np.zeros(len(corpus.link_lines)), np.zeros(len(corpus.link_lines), bool), {})
        if self.method == "mixture":
            self._model, probabilities, evidence = fit_mixture(corpus, confirmed, self.settings, self.progress)
            chosen = probabilities > 0.5
        else:
            from tuplet.estimators.candidate_ranker import CandidateRanker
            from tuplet.records.ranked import fit_ranked

            loss, c = "hinge" if self.method == "arank" else "likelihood", 1 / self.C if self.C else "auto"
            ranker = CandidateRanker(loss, c=c, negatives=self.negatives or 4, background=1)
            self._model = fit_ranked(corpus, found, confirmed, ranker, self.progress)
            corpus, probabilities, chosen = self._model.align(found, self._schema, self.rule, self.together)
            evidence = partial(self._model.evidence, corpus)
        lines = [line for scenario in found for line in scenario.lines]
        pairs = zip(corpus.link_lines[chosen], corpus.link_records[chosen], strict=True)
        self._examples = [(lines[line], corpus.facts[record]) for line, record in pairs]
        self._texts = [found[number].lines for number in np.unique(corpus.line_scenarios[corpus.link_lines[chosen]])]
        return _scored(corpus, probabilities, chosen, evidence if explain else None)

    def _aligned(self, scenarios: Iterable[Scenario], links: Known, explain: bool) -> Iterator[Alignment]:
        schema = replace(self._schema, kinds=self._schema.kinds | dict.fromkeys(self._ignored(), ID))
        score = partial(_score_chunk, self._fitted(), schema, self.rule, self.together, links, explain)
        waiting: deque[list[Scenario]] = deque()

        def chunks() -> Iterator[list[Scenario]]:
            for chunk in in_chunks(scenarios):
                waiting.append(chunk)
                yield chunk

        # The compiled loops of one chunk run while the next is read and the last is written.
        stream, done = partial(ordered_map, score, workers=2, ahead=3), 0
        for scored in distribute(stream, chunks(), self.cluster, 1):
            yield from alignments(chunk := waiting.popleft(), scored, links)
            self.progress.update("Aligning", done := done + len(chunk))

    def parse(self, lines: Iterable[str], k: int = 1) -> list[list[dict[str, Any]]]:
        """With no candidates, each line's k most probable records, as {"probability": …, "record": {…}}."""
        if isinstance(lines, str) or k < 1:
            raise InputError("Pass a list of lines, and a k of 1 or more.")
        if (parser := self._learnt_parser()) is None:
            raise InputError("No line was aligned in training, so this model cannot parse.")
        found = []
        for chunk in batched(lines, _PARSED_AT_ONCE):
            if max(map(len, chunk)) > MAX_LINE:
                raise InputError(f"A line has more than {MAX_LINE:,} characters.")
            found += parser.parse(chunk, k, self.type_field)
        return found

    def phrases(self) -> dict[str | None, dict[str, list[str]]]:
        """The phrases that speak most for each value, by field, and under None for each type."""
        parser = self._learnt_parser()
        return parser.phrases() if parser else {}

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each field of the records is read as a category, a number, text or an id."""
        return dict(self._schema.kinds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds words of the texts and values of the records."""
        model, parser = dict(vars(self._fitted())), self._learnt_parser()
        if self.method == "mixture":
            model["settings"] = None
        else:
            model["ranker"] = model["ranker"].state()
        options = {
            name: value for name, value in vars(self).items() if name[0] != "_" and name not in ("cluster", "progress")
        }
        state = {
            "options": options | {"settings": asdict(self.settings)},
            "kinds": self._schema.kinds,
            "model": model,
            "parser": parser and vars(parser),
        }
        arrays: dict[str, Any] = {}
        write_model(path, ModelFile(self.KIND, {name: to_json(part, arrays) for name, part in state.items()}, arrays))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, cluster: Cluster = None, progress: Progress = SILENT) -> Self:
        file = read_model(path, cls.KIND)
        options, kinds, model, parser = (
            from_json(file.metadata[name], file.arrays) for name in ("options", "kinds", "model", "parser")
        )
        options["settings"], training = Settings(**options["settings"]), options.pop("training")
        aligner = cls(**options, cluster=cluster, progress=progress)
        aligner._schema, aligner._parser, aligner.training = Schema(kinds, aligner.type_field), parser, training
        if aligner.method == "mixture":
            aligner._model = Mixture.restored(model, aligner.settings)
        else:
            from tuplet.estimators.candidate_ranker import CandidateRanker
            from tuplet.records.ranked import Ranked

            model["ranker"] = CandidateRanker.from_state(model["ranker"])
            aligner._model = Ranked(**model)
        return aligner

    def _check_types(self, corpus: Corpus) -> None:
        if corpus.types.keys() - {NOTHING.type} != {""}:
            return
        fields = [name for name, kind in self._schema.kinds.items() if kind == CATEGORY]
        said = f"No record has the field {self.type_field!r} (fields of categories: {', '.join(fields) or 'none'})."
        if self.type_field != TYPE:
            raise InputError(f"{said}\nName one of those with --type.")
        if corpus.n_lines >= _FEW_LINES and len(fields) > 1:
            self.progress.note(f"{said} If one says what kind of record it is, name it with --type.")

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
            self._parser, self._examples = fit_parser(self._examples, self._texts, self.progress), []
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


def _score_chunk(
    model: Any, schema: Schema, rule: str, together: list[str], links: Known, explain: bool, chunk: list[Scenario]
) -> Scored:
    if not isinstance(model, Mixture):
        corpus, probabilities, chosen = model.align(chunk, schema, rule, together)
        return _scored(corpus, probabilities, chosen, partial(model.evidence, corpus) if explain else None)
    corpus = Corpus(chunk, schema, model.words, or_nothing=True)
    probabilities, evidence = model.align(corpus, links.among(chunk, corpus))
    return _scored(corpus, probabilities, probabilities > 0.5, evidence if explain else None)


def _scored(corpus: Corpus, probabilities: Floats, chosen: Mask, explain: Explain | None) -> Scored:
    likely = np.flatnonzero(chosen | (probabilities > _EXPLAINED))
    return Scored.of(corpus, probabilities, chosen, explain(likely) if explain else {})
