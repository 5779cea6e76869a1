"""Templates for HTML pages, in which every value stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from relay.supervisor.text import one_line, plain


@cache
def templates(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.filters["line"] = one_line
    return environment
