"""Results as one HTML file. Users' text reaches a page only as JSON, or escaped by Jinja."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tuplet.io.output import json_text
from tuplet.results.layout import AnyResult, Layout


def templates(*packages: str) -> Environment:
    """The shared templates, and those of these packages, which may extend them."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "tuplet.results")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["script_json"] = _script_json
    return environment


def render(results: Iterable[AnyResult], layout: Layout, path: Path | None = None) -> Iterator[str]:
    """The parts of the page, as they are ready. Knowing its own `path`, a gallery can also show the photos' files."""
    if layout.page:
        template = layout.page.template
        context = layout.page.context(results, path)
    else:
        template = "table.html"
        context = {"items": layout.all_rows(results), "columns": list(layout.columns)}
    return templates().get_template(template).generate(context, title=layout.title)


def _script_json(value: object) -> Markup:
    """JSON that is safe inside a script element. Only a "<" can end one, or start a comment in it."""
    return Markup(json_text(value).replace("<", "\\u003c"))
