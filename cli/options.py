"""The flags that `relay run`, `relay pair run` and `relay chain run` share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import HarnessName
from relay.supervisor.text import parse_tokens

_POSITIVE = click.FloatRange(min=0, min_open=True)
harness_option = click.option(
    "--harness", type=click.Choice(get_args(HarnessName), case_sensitive=False), help="The coding CLI to run."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
tasks_option = click.option("--tasks", type=click.Path(path_type=Path), metavar="FILE", help="Work through this list.")
model_option = click.option("--model", help="The model that it uses.")


def override_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags and passes them on as `overrides`. A command's own `--max-rounds` joins them."""

    @click.option("--max-tokens", type=parse_tokens, metavar="AMOUNT", help="Token cap for the whole run: 5M, 200k.")
    @click.option("--max-usd", type=_POSITIVE, metavar="DOLLARS", help="Dollar cap for the whole run.")
    @click.option("--max-hours", type=_POSITIVE, metavar="HOURS", help="Cap on the whole run's running time.")
    @harness_option
    @model_option
    @wraps(function)
    def wrapper(*args: Any, harness: str | None, model: str | None, **kwargs: Any) -> Any:
        flags = {cap: kwargs.pop(f"max_{cap}", None) for cap in ("rounds", "tokens", "usd", "hours")}
        caps = {cap: value for cap, value in flags.items() if value is not None}
        return function(*args, overrides=Overrides(harness, model, caps), **kwargs)

    return wrapper
