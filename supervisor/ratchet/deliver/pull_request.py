"""gauntlet/pull-request.md: the run as a reviewer needs it. Its first line is the title."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.evaluate import detect
from relay.supervisor.ratchet.backlog import ISSUES, tasks_view
from relay.supervisor.ratchet.deliver.upstream import review_base
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record.bar import Bar
from relay.supervisor.ratchet.record.lines import Baseline, Champion
from relay.supervisor.ratchet.record.wins import Win, not_in, outcomes, wins_in
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.report import results, tasks, wording
from relay.supervisor.store import files
from relay.supervisor.store.clone import hazards
from relay.supervisor.store.commit_hooks import hooks_not_run
from relay.supervisor.store.secrets import write_page
from relay.supervisor.store.user_files import read_text
from relay.supervisor.text import (
    clip,
    code_span,
    counted,
    dollars,
    duration,
    fenced,
    inert,
    markdown,
    one_line,
    plain,
    tokens,
)

# GitHub refuses a description of more than 65,536 characters.
_MOST_WINS = 80
_MOST_REMARKS = 30
_TEXT_LIMIT = 4000
_AUTHORS = "Coding agents made these changes, run by Relay."


def write(state: RunState) -> None:
    """A file that the user has edited stays until the champion changes, and is then renamed."""
    path, stamp = state.paths.pull_request, _stamp(state)
    champion, text = state.history.champion.commit, render(state)
    if written_for := _edited_for(state):
        if written_for == champion:
            return
        names = (path.with_name(f"pull-request.edited-{number}.md") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))
    files.remove(stamp)  # A crash must not make Relay's own text pass for an edit.
    write_page(path, text)
    files.replace(stamp, f"{champion} {_digest(path)}", durable=False)


def _stamp(state: RunState) -> Path:
    return state.paths.engine.private / "pull-request"


def _edited_for(state: RunState) -> str | None:
    """The champion that Relay wrote the file for, if somebody has changed the file since."""
    path, stamp = state.paths.pull_request, _stamp(state)
    written_for, _, written = (stamp.read_text() if stamp.is_file() else "").partition(" ")
    return written_for if written and path.is_file() and _digest(path) != written else None


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def users_text(state: RunState) -> str:
    """The file, if the user has edited it for this champion."""
    path, champion_file = state.paths.pull_request, state.paths.champion
    if not (written_for := _edited_for(state)):
        return ""
    is_newer = champion_file.is_file() and path.stat().st_mtime >= champion_file.stat().st_mtime
    return read_text(path).strip() if is_newer or written_for == state.history.champion.commit else ""


def render(state: RunState) -> str:
    paths, history, asked = state.paths, state.history, Bar.read(state.paths)
    assert history.start
    champion = history.champion.commit
    base = review_base(paths.git, history, champion)
    wins = wins_in(paths, champion, but_not_in=base)
    sections = {
        "Goal": _quoted(asked.brief),
        wording.FOR_THE_USER: _remarks(history.remarks.shown()),
        "Tasks": _tasks(state),
        "What changed": "" if state.tasks else _wins(wins),
        "Issues": _issues(state, wins),
        "Evidence": _evidence(state, history.start, history.champion),
        "Results": _results(state, base),
        "Files": _files(state, base, champion),
        "Before you merge": _warnings(state, base, champion),
        "Cost": _cost(state),
    }
    return _page(asked.goal, sections)


def render_part(state: RunState, title: str, wins: Sequence[Win], base: str, tip: str, evidence: str) -> str:
    """For a commit that holds only these wins, so that the champion's figures do not describe it."""
    rounds, asked = {win.verdict.round for win in wins}, Bar.read(state.paths)
    remarks = [(one.label, one.text) for one in state.history.remarks.listed() if one.round in rounds]
    sections = {
        "Goal": _quoted(asked.brief),
        wording.FOR_THE_USER: _remarks(remarks[:_MOST_REMARKS]),
        "What changed": _wins(wins, names_commits=False),  # It may hold only copies of them.
        "Issues": _issues(state, wins),
        "Evidence": f"{evidence} {_AUTHORS}",
        "Files": _files(state, base, tip),
        "Before you merge": _warnings(state, base, tip),
    }
    return _page(title or asked.goal, sections)


def _page(title: str, sections: Mapping[str, str]) -> str:
    title = one_line(inert(title), 100) or "The champion of a Relay run"
    return f"# {title}\n" + "".join(f"\n## {name}\n\n{body}\n" for name, body in sections.items() if body)


def _remarks(remarks: Sequence[tuple[str, str]]) -> str:
    return inert("\n".join(f"- {markdown(label)}: {code_span(said, 600)}" for label, said in remarks))


def _issues(state: RunState, wins: Sequence[Win]) -> str:
    """The only words on which a forge acts."""
    with suppress(RelayError):
        if state.tasks and state.tasks.task_list.format == ISSUES:
            rounds = {win.verdict.round for win in wins}
            solved = [one.id for one in state.tasks.done.values() if one.round in rounds and one.id.isdecimal()]
            return "\n".join(f"- Closes #{number}" for number in solved)
    return ""


def _warnings(state: RunState, base: str, tip: str) -> str:
    git = state.paths.git
    found = [*hazards.between(git, base, tip), *hooks_not_run(git, [check.command for check in state.config.checks])]
    with suppress(RelayError):
        if state.tasks and not state.tasks.is_verified:
            found.append("the Verify commands of the finished tasks have not all run since the champion last changed")
    return inert("\n".join(f"- {markdown(one, 400)}." for one in found))


def _quoted(text: str) -> str:
    lines = clip(inert(plain(text)), _TEXT_LIMIT).split("\n")
    return "\n".join(f"> {markdown(line.lstrip('#'), _TEXT_LIMIT)}".rstrip() for line in lines)


def _tasks(state: RunState) -> str:
    try:
        view = tasks_view(state.tasks) if state.tasks else None
    except RelayError:
        view = None
    return inert(f"{tasks.for_review(view)}\n\nAcceptance: {markdown(view.acceptance, 2000)}.") if view else ""


def _wins(wins: Sequence[Win], *, names_commits: bool = True) -> str:
    lines = [
        f"- Round {win.verdict.round}{f' ({win.verdict.commit[:12]})' * names_commits}: "
        f"{code_span(win.submission.summary, 300)}  \n"
        f"  It won: {markdown(win.verdict.reason, 220)}."
        for win in wins[-_MOST_WINS:]
    ]
    if earlier := wins[:-_MOST_WINS]:
        lines.insert(0, f"- {counted(len(earlier), 'earlier round')} won too; the commits describe them.")
    return inert("\n".join(lines)) or "No round has won."


def _evidence(state: RunState, start: Baseline, champion: Champion) -> str:
    config = state.config
    rows = [("", "At the start", "Now"), ("---", "---", "---"), ("Commit", start.commit[:12], champion.commit[:12])]
    if champion.score is not None:
        rows.append((f"Score ({config.judge.better} is better)", _score(start.score), _score(champion.score)))
    if champion.total:
        rows.append(("Checks and tests that pass", _passing(start), _passing(champion)))
    parts = ["\n".join(f"| {' | '.join(row)} |" for row in rows)]
    if state.history.bar is not start:
        parts.append("The run was amended or synced on the way, so not all of the difference is the rounds' work.")
    setup = detect.recipe(config, state.paths.git, champion.commit).setup
    commands = [setup, *(check.command for check in config.checks), config.judge.command]
    if listed := "\n".join(one_line(command, 400) for command in commands if command):
        place = f", in {markdown(config.directory)}" if config.directory else ""
        parts += [f"Relay ran these on a clean clone of each commit{place}:", fenced(clip(listed, _TEXT_LIMIT))]
    if caveat := mode_of(config).caveat:
        parts.append(caveat)
    return "\n\n".join(parts)


def _results(state: RunState, base: str) -> str:
    """Through every champion after the base, so that what the user took out or put in counts too."""
    champions = outcomes(state.paths).champions
    unmerged = not_in(state.paths.git, [one.commit for one in champions], base)
    newer = [one for one in champions if one.commit in unmerged]
    suite = results.trends((one.commit, one.results) for one in newer)
    constraints = results.trends((one.commit, one.constraints) for one in newer)
    return inert(results.for_review([*suite, *constraints]))


def _score(value: float | None) -> str:
    return "none" if value is None else f"{value:.10g}"


def _passing(measured: Baseline | Champion) -> str:
    return f"{measured.passed} of {measured.total}" if measured.total else "none ran"


def _files(state: RunState, base: str, champion: str) -> str:
    changes = state.paths.git.attempt("diff-tree", "-r", "--stat=100", "--stat-count=40", "-M", base, champion)
    return fenced(plain(changes)) if changes else ""


def _cost(state: RunState) -> str:
    spend = state.account.spend
    parts = [counted(state.history.rounds, "round"), counted(state.account.totals.sessions, "session")]
    parts.append(f"{tokens(spend.tokens)} tokens")
    if spend.usd is not None:
        parts.append(dollars(spend.usd) + ("" if spend.usd_basis == "reported" else f" ({spend.usd_basis})"))
    return f"{', '.join(parts)}, {duration(spend.hours * 3600)}. {_AUTHORS}"
