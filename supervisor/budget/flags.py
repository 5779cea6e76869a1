"""Cap flags, which hold for one start: how to repeat them, and which of them a start has let lapse."""

from collections.abc import Mapping
from math import inf

from relay.supervisor.config.models import Caps


def with_flags(command: str, flags: Mapping[str, float | str]) -> str:
    """`flags` is keyed by cap. Text stands for a value that the user is to choose."""
    return " ".join([command, *(_flag(cap, value) for cap, value in flags.items())])


def lapsed(earlier: Mapping[str, float], caps: Caps) -> list[str]:
    """A warning for each flag of the last start that was stricter than `caps`, which hold now."""
    warnings = []
    for cap, value in earlier.items():
        now = getattr(caps, cap, None)
        if (now or inf) > value:
            instead = "no such cap" if now is None else f"a cap of {now:.15g}"
            warnings.append(f"the last start had {_flag(cap, value)}, and this one has {instead}")
    return warnings


def _flag(cap: str, value: float | str) -> str:
    return f"--max-{cap} {value}" if isinstance(value, str) else f"--max-{cap} {value:.15g}"
