"""`tuplet.align`: from two tables, or from scenarios, to results. The commands `align` and `review` run its `Task`."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.table import TableSource
from tuplet.parallel.cluster import Cluster
from tuplet.progress import Progress, as_progress
from tuplet.records.aligner import Aligner
from tuplet.records.join import Join, join_tables
from tuplet.records.known_links import KnownLinks, LinkSource
from tuplet.records.layouts import alignment_results
from tuplet.records.mixture.settings import Settings
from tuplet.records.results import Alignment
from tuplet.records.scenario import RecordTable, Scenario, Scenarios, read_scenarios
from tuplet.records.schema import as_names
from tuplet.records.time_columns import Duration
from tuplet.results.collection import Results

# The options of `align` that go to `join_tables`, and those that a saved model may be given anew.
JOINING = ("text", "id", "on", "time", "start", "before", "after", "date_order", "timezone", "time_format", "encoding")
LIMITS = ("at_most", "at_least", "one_to_one", "threshold")


def align(
    texts: TableSource | Scenarios,
    records: TableSource | None = None,
    *,
    on: str | Sequence[str] | None = None,
    time: str | None = None,
    before: Duration | None = None,
    after: Duration | None = None,
    start: str | None = None,
    text: str | None = None,
    id: str | None = None,
    record_id: str | None = None,
    date_order: str | None = None,
    timezone: str | None = None,
    time_format: str | Sequence[str] | None = None,
    encoding: str | None = None,
    type_field: str | None = None,
    ignore: str | Collection[str] = (),
    drop: Mapping[str, object] | None = None,
    at_most: int | None = None,
    at_least: int | None = None,
    one_to_one: bool | None = None,
    threshold: float | None = None,
    known: LinkSource | None = None,
    train: Scenarios | None = None,
    model: Aligner | str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    method: str | None = None,
    rule: str | None = None,
    together: str | Sequence[str] | None = None,
    negatives: float | None = None,
    C: float | None = None,
    settings: Settings | None = None,
    explain: bool = False,
    cluster: Cluster = None,
    progress: Progress | bool = False,
) -> Results[Alignment]:
    """Link each text to the records that it describes, or to none.

    `texts` and `records` are files; pandas, Polars or Arrow frames; or lists of dicts. The texts may also be a list
    of strings. With no `records`, `texts` holds scenarios, as `Aligner` takes them. An option that is None keeps its
    default, or what a saved `model` has.

    Which records are a text's candidates (by default, all of them):

    on: key columns, which must be equal in the text and the record. "site=plant" pairs two names.
    time: the time column of both tables, or "TEXTS'=RECORDS'". "Date+Time" reads two columns as one.
    before, after: how long before and after the text a record may be, such as "30m". By default, 5 and 0.
    start: where records are spans that end at `time`, the column where they start.

    How to read the tables:

    text: the column with the texts. By default, one with a usual name, such as "text" or "comment".
    id, record_id: the columns that name a text and a record. By default, they are named by position.
    date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2025.
    timezone: the zone of timestamps that name none, such as "Europe/Paris".
    time_format: strptime's codes, for times that are not otherwise understood.
    encoding: the encoding of the files. By default, UTF-8.
    type_field: the column that holds a record's type. By default, it is inferred.
    ignore: columns of the records that must not be used.
    drop: {column: value}. A record with any of these values is not a candidate.

    What you know of the links:

    at_most, at_least: limits on the number of records that a line is linked to.
    one_to_one: link each line to one record at most, and each record to one line at most.
    threshold: the probability above which a record is linked. By default, it is estimated.
    known: links that you have confirmed, or lines that you have settled, as `Aligner.fit` takes them.

    The model (by default, it is learnt from the texts being aligned):

    train: scenarios to learn from instead.
    model: a saved model, or a fitted `Aligner`, to use instead of learning.
    save: where to save the model.
    method, rule, together, negatives, C, settings: see `Aligner`.

    The run:

    explain: give each likely candidate the `words` that support it.
    cluster: a `dask.distributed.Client`, or its scheduler's address.
    progress: True for progress bars, or a `tuplet.progress.Progress`.
    """
    task = Task(
        texts,
        records,
        on=on,
        time=time,
        before=before,
        after=after,
        start=start,
        text=text,
        id=id,
        record_id=record_id,
        date_order=date_order,
        timezone=timezone,
        time_format=time_format,
        encoding=encoding,
        type_field=type_field,
        ignore=ignore,
        drop=drop,
        at_most=at_most,
        at_least=at_least,
        one_to_one=one_to_one,
        threshold=threshold,
        train=train,
        model=model,
        method=method,
        rule=rule,
        together=together,
        negatives=negatives,
        C=C,
        settings=settings,
        cluster=cluster,
        progress=progress,
    )
    return alignment_results(task.stream(known, explain=explain, save=save))


class Task:
    """The inputs of `align`, and an aligner for them. Tables are joined once, and may then be aligned many times.

    The options are those of `align`. The ones in JOINING go to `join_tables`, and the rest to `Aligner`.
    """

    def __init__(
        self,
        texts: TableSource | Scenarios,
        records: TableSource | None = None,
        *,
        train: Scenarios | None = None,
        model: Aligner | str | os.PathLike[str] | None = None,
        cluster: Cluster = None,
        progress: Progress | bool = False,
        **options: Any,
    ) -> None:
        progress = as_progress(progress)
        options = {name: value for name, value in options.items() if value is not None}
        joining = {name: options.pop(name) for name in JOINING if name in options}
        if isinstance(train, list | tuple) and not train:
            train = None

        self.table: RecordTable | None = None  # the table of records, if there is one
        self._sources: Scenarios = texts
        if records is not None:
            join = join_tables(texts, records, record_id=options.get("record_id"), progress=progress, **joining)
            progress.note(join.report)
            self.table = join.table
            self._sources = join.scenarios
            options |= _field_options(join, options, has_training_scenarios=train is not None)
        elif joining:
            raise InputError(f"{next(iter(joining))} is for joining two tables, and needs the records.")

        self._train = train
        self._is_fitted = model is not None
        if model is None:
            self.aligner = Aligner(cluster=cluster, progress=progress, **options)
            self.aligner.data = _file_names(texts) + _file_names(records) if train is None else _file_names(train)
        else:
            _refuse_learning_options(options, train)
            self.aligner = _fitted_aligner(model, options)
            self.aligner.cluster = cluster
            self.aligner.progress = progress

    @property
    def scenarios(self) -> list[Scenario]:
        """The scenarios to align. Once they have been asked for, they stay in memory."""
        scenarios = list(read_scenarios(self._sources, self.aligner.record_id))
        self._sources = scenarios
        return scenarios

    def stream(
        self, known: LinkSource | None = None, *, explain: bool = False, save: str | os.PathLike[str] | None = None
    ) -> Iterator[Alignment]:
        """Learn, unless there is a saved model, and give each result as it is ready. A summary goes to `progress`."""
        aligner = self.aligner
        links = KnownLinks(known)
        if self._is_fitted:
            alignments = aligner.stream(self._sources, links, explain=explain)
        elif self._train is not None:
            alignments = aligner.fit(self._train, links).stream(self._sources, links, explain=explain)
        else:
            alignments = aligner.fit_stream(self._sources, links, explain=explain)
        if save:
            aligner.save(save)
        yield from alignments
        aligner.progress.note(str(aligner.summary))


def _field_options(join: Join, options: Mapping[str, Any], has_training_scenarios: bool) -> dict[str, object]:
    """The options that name fields, spelt as the table of records spells them. The join's own columns are ignored."""
    ignore = [join.column(name, "to ignore") for name in as_names(options.get("ignore", ()))] + join.keys
    fields: dict[str, object] = {}
    if options.get("type_field"):
        fields["type_field"] = join.column(options["type_field"], "for --type")
    if options.get("record_id"):
        id_column = join.column(options["record_id"], "for --record-id")
        if has_training_scenarios:  # which need not have that column
            ignore.append(id_column)
            fields["record_id"] = None
        else:
            fields["record_id"] = id_column
    return fields | {"ignore": ignore}


def _refuse_learning_options(options: Mapping[str, Any], train: Scenarios | None) -> None:
    learning = [name for name in options if name not in (*LIMITS, "record_id", "ignore")]
    if train is not None:
        learning.append("train")
    if learning:
        raise InputError(f"{learning[0]} is for learning, and a saved model is used as it was saved.")


def _fitted_aligner(model: Aligner | str | os.PathLike[str], options: Mapping[str, Any]) -> Aligner:
    """The model, with the options that need no learning. A caller's own aligner is left as it is."""
    aligner = copy(model) if isinstance(model, Aligner) else Aligner.load(model)
    limits = {name: options[name] for name in LIMITS if name in options}
    aligner.limits = replace(aligner.limits, **limits)
    aligner.record_id = options.get("record_id") or aligner.record_id
    aligner.ignore = aligner.ignore + as_names(options.get("ignore", ()))
    return aligner


def _file_names(sources: object) -> list[str]:
    """The names of the files among the inputs. A string in a list may be a text, so only a path counts there."""
    if isinstance(sources, str | os.PathLike):
        return [Path(sources).name]
    if isinstance(sources, list | tuple):
        return [Path(source).name for source in sources if isinstance(source, os.PathLike)]
    return []
