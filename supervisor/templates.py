"""Filling in a prompt. What users and models wrote goes in as values, never as template."""

from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template, TemplateError, TemplateSyntaxError

from relay.supervisor.errors import RelayError
from relay.supervisor.store.user_files import read_text


def render(path: Path, **values: object) -> str:
    try:
        return _compile(read_text(path)).render(values)
    except TemplateSyntaxError as error:
        raise RelayError(f"{path}, line {error.lineno}: {error.message}", remedy="Correct the template.") from None
    except (TemplateError, TypeError, ArithmeticError) as error:
        raise RelayError(f"{path}: {error}.", remedy=f"Correct the template; it can use {', '.join(values)}.") from None


@lru_cache(maxsize=4)
def _compile(source: str) -> Template:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(source)
