"""What the first builder sessions say about a run's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from relay.supervisor import text
from relay.supervisor.report.status import columns

SESSIONS = 10
_CLOSE_TO_DEADLINE = 0.8
_LARGE_PROMPT_BYTES = 40_000


@dataclass(frozen=True)
class FirstSession:
    session: int
    gate: str | None
    """None when the harness has no hooks."""
    turns: int
    hit_max_turns: bool
    seconds: float
    deadline_seconds: float
    prompt_bytes: int
    killed: str | None
    spend_basis: str
    ending: str
    has_failed: bool = False
    """The service or the CLI ended it, so it never came to the gate."""


_SIGNS: list[tuple[Callable[[FirstSession], bool], str, str]] = [
    (
        lambda trial: trial.gate == "not_fired" and not (trial.killed or trial.hit_max_turns or trial.has_failed),
        "The stop gate never fired",
        "The CLI is skipping Relay's hooks. Run `relay doctor`.",
    ),
    (
        lambda trial: trial.gate == "held",
        "The gate had to hold the builder",
        "Now and then, that is its job. If it is usual, take out of the brief whatever says when to stop.",
    ),
    (
        lambda trial: trial.gate == "gave_way",
        "The gate gave way",
        "The builder could not finish its round. `relay logs N` shows what stood in its way.",
    ),
    (
        lambda trial: trial.hit_max_turns,
        "The turn cap was hit",
        "Ask for smaller steps in the brief, or raise harness.max_turns.",
    ),
    (
        lambda trial: trial.killed == "deadline" or trial.seconds >= _CLOSE_TO_DEADLINE * trial.deadline_seconds,
        "The deadline was reached or close",
        "Ask for smaller steps in the brief, or raise session.deadline_seconds.",
    ),
    (
        lambda trial: trial.killed == "idle",
        "The agent went silent",
        "Look for a command that hung in `relay logs N`. If it was only slow, raise session.idle_seconds.",
    ),
    (
        lambda trial: trial.prompt_bytes > _LARGE_PROMPT_BYTES,
        f"The prompt was over {_LARGE_PROMPT_BYTES // 1000} kB",
        "Every turn pays for it. Move reference material out of the brief, into files that the brief names.",
    ),
    (
        lambda trial: trial.spend_basis == "estimated",
        "Spend had to be estimated",
        "The caps are only as good as that estimate. Compare it with your provider's figures.",
    ),
]


def render_first_sessions(trials: Sequence[FirstSession]) -> str:
    if not trials:
        return "No builder session has ended yet. `relay run --once` runs one."
    heading = ["Session", "gate", "Turns", "hit_max_turns", "Time of deadline", "Prompt", "Ending"]
    lines = [f"The first {text.counted(len(trials), 'builder session')}", "", *columns([heading, *map(_row, trials)])]
    advice = []
    for applies, sign, remedy in _SIGNS:
        if numbers := [str(trial.session) for trial in trials if applies(trial)]:
            advice += ["", f"{sign} in session{'s' if numbers[1:] else ''} {', '.join(numbers)}.", f"  {remedy}"]
    return "\n".join(lines + (advice or ["", "Nothing to change: each fitted its turn cap and its deadline."]))


def _row(trial: FirstSession) -> list[str]:
    return [
        str(trial.session),
        trial.gate or "no hooks",
        str(trial.turns),
        "yes" if trial.hit_max_turns else "no",
        f"{text.duration(trial.seconds)} of {text.duration(trial.deadline_seconds)}",
        f"{trial.prompt_bytes / 1000:.1f} kB",
        text.one_line(trial.ending, 60),
    ]
