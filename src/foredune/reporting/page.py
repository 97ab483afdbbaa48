"""Self-contained HTML reports."""

from pathlib import Path
from typing import Any

import jinja2

from foredune.io.files import write_atomically
from foredune.reporting.formatting import format_percent


def write_page(path: Path, template: str, **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foredune", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["figure"] = lambda value, digits: (
        "-" if value is None else f"{value:.{digits}f}"
    )
    environment.filters["percent"] = lambda fraction: (
        "-" if fraction is None else format_percent(fraction).replace(" ", "\N{NO-BREAK SPACE}")
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(
            environment.get_template(template).render(context), encoding="utf-8"
        )
