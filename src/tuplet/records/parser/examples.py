"""What the parser learns from: the aligner's own links."""

from dataclasses import dataclass

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.records.batch import Batch
from tuplet.records.privacy import SharedValues
from tuplet.records.schema import Facts

_MOST = 30_000


@dataclass
class Examples:
    batch: Batch
    links: Ints

    @classmethod
    def of(cls, batch: Batch, chosen: Mask) -> "Examples | None":
        links = np.flatnonzero(np.where(np.isnan(batch.answers), chosen, batch.answers))
        return cls(batch, links[:: 1 + len(links) // _MOST]) if len(links) else None

    def lines(self) -> list[str]:
        lines = self.batch.lines
        return [lines[line] for line in self.batch.link_lines[self.links].tolist()]

    def texts(self) -> list[int]:
        """The scenario that each line came in."""
        return self.batch.line_texts[self.batch.link_lines[self.links]].tolist()

    def facts(self) -> list[Facts]:
        """Each line's record, with only the types and categories that a model may keep."""
        shared = SharedValues(self.batch)
        linked = [self.batch.learnt_facts[record] for record in self.batch.link_records[self.links].tolist()]
        return [shared.of(facts._replace(texts=()))._replace(numbers=facts.numbers) for facts in linked]
