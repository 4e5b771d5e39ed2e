"""What a built-in model's card says of its data and its limits.

A card is a Markdown file beside the model. Each section starts with a bold word, as in **Data.**, and may hold a table.
"""

import re
from pathlib import Path

from tuplet.reports.report import Report, Table

_HEADING = re.compile(r"^\*\*(.+?)\.\*\*", re.MULTILINE)


def add_card(card: Path, report: Report) -> None:
    """Add the sections Data and Limits: as the first table if they have one, and otherwise as a fact."""
    sections = _sections(card.read_text(encoding="utf-8").replace("`", ""))
    for heading in ("Data", "Limits"):
        lines = sections[heading].splitlines()
        prose = " ".join(line.strip() for line in lines if line.strip() and not line.startswith("|"))
        grid = [_cells(line) for line in lines if line.startswith("| ")]  # which leaves out the rule, |---|
        if grid:
            report.tables.insert(0, Table(heading, prose, columns=grid[0], rows=grid[1:]))
        else:
            report.facts[heading] = prose


def _sections(markdown: str) -> dict[str, str]:
    _, *headings_and_texts = _HEADING.split(markdown)
    return dict(zip(headings_and_texts[::2], headings_and_texts[1::2], strict=True))


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")]
