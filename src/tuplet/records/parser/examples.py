"""What the parser learns from: the aligner's own links."""

from dataclasses import dataclass

import numpy as np

from tuplet.core.arrays import Ints, Mask
from tuplet.records.batch import Batch
from tuplet.records.privacy import SharedValues
from tuplet.records.schema import Facts

_MOST_LINKS = 30_000


@dataclass(repr=False)
class Examples:
    """Some links of a batch. Each method returns a list with one item for each of them."""

    batch: Batch
    links: Ints

    def __repr__(self) -> str:
        return f"<Examples of {len(self.links):,} links>"

    @classmethod
    def of(cls, batch: Batch, chosen: Mask) -> "Examples | None":
        """The chosen links as the user's answers correct them, thinned if they are many. None if there are none."""
        is_linked = np.where(np.isnan(batch.answers), chosen, batch.answers)
        links = np.flatnonzero(is_linked)
        if not len(links):
            return None
        step = 1 + len(links) // _MOST_LINKS
        return cls(batch, links[::step])

    def lines(self) -> list[str]:
        lines = self.batch.lines
        return [lines[line] for line in self.batch.link_lines[self.links].tolist()]

    def scenarios(self) -> list[int]:
        """The number of the scenario that each line came in."""
        return self.batch.line_texts[self.batch.link_lines[self.links]].tolist()

    def records(self) -> list[Facts]:
        """Each link's record, with its numbers, and with only the type and the categories that a model may keep."""
        shared_values = SharedValues(self.batch)
        records = []
        for record in self.batch.link_records[self.links].tolist():
            facts = self.batch.learnt_facts[record]
            shared = shared_values.of(facts._replace(texts=()))
            records.append(shared._replace(numbers=facts.numbers))
        return records
