"""A panel judge's prompt."""

from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.ratchet.judge.blind_copies import CAPTURE_FOLDER
from relay.supervisor.ratchet.record import bar
from relay.supervisor.templates import render
from relay.supervisor.text import fenced, one_line

_TEMPLATES = Path(__file__).with_name("templates")
_PATH_LIMIT = 200


def judge_prompt(asked: bar.Bar, paths: Sequence[str], *, diff: str, checks: Sequence[str], has_captures: bool) -> str:
    return render(
        _TEMPLATES / "judge.md",
        criteria=asked.criteria,
        paths=[one_line(path, 300) for path in paths[:_PATH_LIMIT]],
        more_paths=max(0, len(paths) - _PATH_LIMIT),
        diff=fenced(diff) if diff else "",
        checks=checks,
        capture_folder=CAPTURE_FOLDER if has_captures else None,
    )
