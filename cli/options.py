"""The flags that `relay run`, `relay pair run` and `relay chain run` share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import HarnessName
from relay.supervisor.text import parse_tokens

_Command = Callable[..., Any]
_NO_CAP = "none"
_POSITIVE = click.FloatRange(min=0, min_open=True)
harness_option = click.option(
    "--harness", type=click.Choice(get_args(HarnessName), case_sensitive=False), help="The coding CLI to run."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
tasks_option = click.option("--tasks", type=click.Path(path_type=Path), metavar="FILE", help="Work through this list.")
model_option = click.option("--model", help="The model that it uses.")


def _cap_option(flag: str, parse: Callable[[str], Any], metavar: str, note: str) -> Callable[[_Command], _Command]:
    def amount(text: str) -> Any:
        return _NO_CAP if text.strip().lower() == _NO_CAP else parse(text)

    return click.option(flag, type=amount, metavar=metavar, help=f"{note} It lasts until set again; `none` lifts it.")


def override_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags and passes them on as `overrides`. A command's own `--max-rounds` joins them."""

    @_cap_option("--max-tokens", parse_tokens, "AMOUNT", "Token cap for the whole run, such as 5M or 200k.")
    @_cap_option("--max-usd", _POSITIVE, "DOLLARS", "Dollar cap for the whole run.")
    @_cap_option("--max-hours", _POSITIVE, "HOURS", "Cap on the whole run's running time.")
    @harness_option
    @model_option
    @wraps(function)
    def wrapper(*args: Any, harness: str | None, model: str | None, **kwargs: Any) -> Any:
        flags = {cap: kwargs.pop(f"max_{cap}", None) for cap in ("rounds", "tokens", "usd", "hours")}
        caps = {cap: None if value == _NO_CAP else value for cap, value in flags.items() if value is not None}
        return function(*args, overrides=Overrides(harness, model, caps), **kwargs)

    return wrapper
