"""`tuplet.align`: from two tables, or from scenarios, to results. The command is a wrapper of it."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.table import TableSource
from tuplet.parallel.cluster import Cluster
from tuplet.progress import SILENT, Progress
from tuplet.records.aligner import Aligner
from tuplet.records.join import join_tables
from tuplet.records.layouts import alignment_results
from tuplet.records.links import Known, Links
from tuplet.records.results import Alignment
from tuplet.records.scenario import RecordTable, Scenario, Scenarios, read_scenarios
from tuplet.results.collection import Results

JOINING = ("text", "id", "on", "time", "start", "before", "after", "date_order", "timezone", "time_format", "encoding")
LIMITS = ("at_most", "at_least", "one_to_one", "threshold")


def align(texts: TableSource | Scenarios, records: TableSource | None = None, **options: Any) -> Results[Alignment]:
    """Link each text to the records that it describes, or to none.

    `texts` and `records` are files, pandas, Polars or Arrow frames, or lists of dicts; the texts may be a list of
    strings. With no `records`, `texts` holds scenarios. The options are those of the command:

    on, time, before, after, start: which records are a text's candidates. With none of them, every record is.
    text, id, record_id: the column with the texts, and those that name a text and a record.
    date_order, timezone, time_format, encoding: how to read the tables.
    at_most, at_least, one_to_one, threshold: what you know about the number of links.
    known: links that you have confirmed, or lines that you have settled, as `Aligner.fit` takes them.
    train, save, model: scenarios to learn from instead; where to save the model; a saved one to use.
    explain: give each likely candidate the `words` that speak for it.

    The others, such as `ignore`, `type_field`, `method` and `progress`, go to `Aligner`.
    """
    known, explain, save = options.pop("known", None), options.pop("explain", False), options.pop("save", None)
    return alignment_results(Task(texts, records, **options).stream(known, explain=explain, save=save))


class Task:
    """The inputs and options of `align`. Tables are read and joined once, and may then be aligned many times."""

    def __init__(
        self,
        texts: TableSource | Scenarios,
        records: TableSource | None = None,
        *,
        record_id: str | None = None,
        type_field: str | None = None,
        ignore: Collection[str] = (),
        train: Scenarios = (),
        model: str | os.PathLike[str] | None = None,
        cluster: Cluster = None,
        progress: Progress = SILENT,
        **options: Any,
    ) -> None:
        joining = {name: options.pop(name) for name in JOINING if name in options}
        ignored = [ignore] if isinstance(ignore, str) else list(ignore)
        self.table: RecordTable | None = None  # of the records, if there is one
        self._sources: Scenarios = texts
        if records is not None:
            join = join_tables(texts, records, record_id=record_id, progress=progress, **joining)
            progress.note(join.report)
            self._sources, self.table = join.scenarios, join.scenarios[0].table
            ignored = [*(join.column(name, "to ignore") for name in ignored), *join.keys]
            type_field = type_field and join.column(type_field, "for --type")
            record_id = record_id and join.column(record_id, "for --record-id")
        elif joining:
            raise InputError(f"{next(iter(joining))} is for joining two tables, and needs the records.")

        self._train, self._is_loaded = train, model is not None
        if model is not None:
            self.aligner = _loaded(model, options, [type_field, train], cluster, progress)
            self.aligner.record_id = record_id or self.aligner.record_id
            self.aligner.ignore += ignored
            return
        if train and record_id and self.table:  # the training scenarios need not have the table's column of ids
            ignored, record_id = [*ignored, record_id], None
        self.aligner = Aligner(
            record_id=record_id, type_field=type_field, ignore=ignored, cluster=cluster, progress=progress, **options
        )
        self.aligner.data = _file_names(train or texts) + _file_names(None if train else records)

    @property
    def scenarios(self) -> list[Scenario]:
        """Once they are asked for, they stay in memory."""
        self._sources = scenarios = list(read_scenarios(self._sources, self.aligner.record_id))
        return scenarios

    def stream(
        self, known: Links | None = None, *, explain: bool = False, save: str | os.PathLike[str] | None = None
    ) -> Iterator[Alignment]:
        """Learn, unless there is a saved model, and give each result as it is ready. A summary goes to `progress`."""
        aligner, links = self.aligner, Known(known)
        if self._train:
            aligner.fit(self._train, links)
        run = aligner.stream if self._is_loaded or self._train else aligner.fit_stream
        alignments = run(self._sources, links, explain=explain)
        if save:
            aligner.save(save)
        yield from alignments
        aligner.progress.note(str(aligner.summary))


def _file_names(sources: object) -> list[str]:
    """A string in a list may be a text, so only a path counts there."""
    if isinstance(sources, str | os.PathLike):
        return [Path(sources).name]
    several = sources if isinstance(sources, list | tuple) else []
    return [Path(source).name for source in several if isinstance(source, os.PathLike)]


def _loaded(
    path: str | os.PathLike[str], options: dict[str, Any], learning: Sequence[Any], cluster: Cluster, progress: Progress
) -> Aligner:
    """A saved aligner, with any limits that are given now."""
    if any(learning) or options.keys() - set(LIMITS):
        raise InputError(f"A saved model is used as it was saved. Of the options for learning, give only {LIMITS}.")
    aligner = Aligner.load(path, cluster=cluster, progress=progress)
    aligner.limits = replace(aligner.limits, **options)
    return aligner
