"""`relay plan`: one read-only session turns a goal into a list for the user to edit."""

import re
from itertools import count
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.ratchet.backlog import parse_list
from relay.supervisor.ratchet.judge.review import blind_copies
from relay.supervisor.ratchet.judge.review.answers import final_text
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.hooking import Rules
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.templates import render
from relay.supervisor.text import fenced, plain

PLANNER = "planner"

_TEMPLATE = Path(__file__).with_name("templates") / "planner.md"
_WRAPPED = re.compile(r"^(`{3,})(?:markdown|md)?\n(.*)^\1$", re.M | re.S)
_ITEM = re.compile(r"^(?:[-*+]|\d+[.)]) +\[.\] ", re.M)


def write_plan(engine: Engine, paths: RunPaths, config: Config, goal: str, target: Path) -> Path:
    """Returns the new file. A session that the service cut short is tried again, and no other."""
    prompt = render(_TEMPLATE, goal=goal, checks=config.checks, setup=config.setup)
    rules = Rules(deny_read=[paths.sealed, paths.engine.private, paths.clones])
    while True:
        with blind_copies.alone(paths, "HEAD") as folder:
            spec = SessionSpec(PLANNER, prompt, folder, config.harness, access="read", neutral=True, rules=rules)
            outcome = engine.run(spec)
        text = _list_in(final_text(outcome))
        line = engine.record(outcome, worked=bool(text), reason="wrote a list" if text else "")
        if text:
            return _save(_with_goal(text, goal), target)
        if not outcome.is_excused:
            log = engine.paths.session(line.session)
            raise Stop(f"the session gave no list of tasks ({line.ending}). Its output is in {log}", Exit.EMPTY)


def conclude_lost(engine: Engine, outcome: Outcome) -> None:
    """A session whose supervisor died still has its spend recorded."""
    blind_copies.discard(outcome.ticket.cwd)
    engine.record(outcome, worked=False)


def _list_in(answer: str) -> str:
    """Models like to put the whole list in a code fence, where its boxes would be no tasks."""
    text = plain(answer).strip()
    wrapped = _WRAPPED.search(text)
    if wrapped and not _ITEM.search(text[: wrapped.start()]):
        text = wrapped[2].strip() if _ITEM.search(wrapped[2]) else text
    if _ITEM.search(text):
        return f"{text}\n"
    try:
        parse_list(text.encode(), "The answer")
    except RelayError:
        return ""
    return f"{text}\n"


def _with_goal(text: str, goal: str) -> str:
    """Every session gets what stands above the first task. In a code block, nothing of it can pass for one."""
    return text if text.startswith(("{", "[")) else f"Goal:\n\n{fenced(goal)}\n\n{text}"


def _save(text: str, target: Path) -> Path:
    """Under another name, if a file has appeared there since the start."""
    for number in count(1):
        path = target if number == 1 else target.with_stem(f"{target.stem}-{number}")
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        return path
    raise AssertionError
