"""The builder's and the judge's prompts. What users and models wrote goes in as values, never as template."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template, TemplateError, TemplateSyntaxError

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet import bar, handover
from relay.supervisor.ratchet.copies import CAPTURE_FOLDER
from relay.supervisor.ratchet.record import Record
from relay.supervisor.ratchet.sessions import BUILDER
from relay.supervisor.store.typed import read_text
from relay.supervisor.text import duration, one_line, timestamp

_TEMPLATES = Path(__file__).with_name("templates")
_PATH_LIMIT = 200
_FIRST_HANDOVER = "# Handover\n\nThis is the first round. The champion is round 0: the project as the user left it.\n"


def builder(record: Record, asked: bar.Bar, notes: Sequence[str], now: float) -> str:
    config, history, layout = record.config, record.history, record.layout
    seconds = record.account.deadline(BUILDER)
    template = layout.root / config.prompt_template if config.prompt_template else _TEMPLATES / "builder.md"
    return _render(
        template,
        session=record.account.totals.sessions + 1,
        started_at=timestamp(now),
        deadline=f"{timestamp(now + seconds)} ({duration(seconds)} from the start)",
        ledger_lines=max(record.ledger.count, 1),
        round=history.rounds + 1,
        max_turns=config.harness.max_turns,
        judge=config.judge,
        checks=config.checks,
        sealed_checks=len(bar.sealed_checks(layout.sealed)),
        protect=config.protect,
        setup=config.setup,
        handover=handover.render(history, record.sessions) if history.start else _FIRST_HANDOVER,
        notes=notes,
        brief=asked.brief,
        criteria=asked.written_criteria,
    )


def judge(asked: bar.Bar, paths: Sequence[str], *, has_captures: bool) -> str:
    return _render(
        _TEMPLATES / "judge.md",
        criteria=asked.criteria,
        paths=[one_line(path, 300) for path in paths[:_PATH_LIMIT]],
        more_paths=max(0, len(paths) - _PATH_LIMIT),
        capture_folder=CAPTURE_FOLDER if has_captures else None,
    )


def _render(path: Path, **values: object) -> str:
    try:
        return _compile(read_text(path)).render(values)
    except TemplateSyntaxError as error:
        raise RelayError(f"{path}, line {error.lineno}: {error.message} Correct the template.") from None
    except (TemplateError, TypeError, ArithmeticError) as error:
        raise RelayError(f"{path}: {error}. Correct the template; it can use {', '.join(values)}.") from None


@lru_cache(maxsize=4)
def _compile(source: str) -> Template:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(source)
