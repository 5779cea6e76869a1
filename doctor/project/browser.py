"""Playwright and its Chromium. Without them a browser check fails or skips on both sides, and so decides nothing."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from relay.doctor.base import Check, Context, Finding, failed, passed, warned, worst
from relay.doctor.project import commands, interpreters
from relay.supervisor.ratchet.record import bar
from relay.supervisor.text import one_line

_IN_PYTHON = re.compile(r"\b(from|import) playwright\b|-m playwright\b|importorskip\(.playwright")
_IN_NODE = re.compile(r"""(from |require\(|import\()['"]@?playwright|\bplaywright (test|screenshot|pdf)\b""")
_OWN_BROWSER = re.compile(r"executable_?path|channel\s*[=:]|connect_?over_?cdp|\.(firefox|webkit)\b", re.IGNORECASE)
_READ_BYTES = 256 * 1024
_PROBES = {
    "Python": (
        "from playwright.sync_api import sync_playwright\n",
        "with sync_playwright() as playwright:\n    playwright.chromium.launch().close()\n",
    ),
    "Node": (
        "const found = ['playwright', '@playwright/test', 'playwright-core'].find((name) => {\n"
        "  try { return require.resolve(name) } catch { return false }\n"
        "})\n"
        "const { chromium } = require(found || 'playwright')\n",
        "chromium.launch().then((browser) => browser.close())\n",
    ),
}
_FIXES = {
    "Python": "Run `pip install playwright && playwright install --with-deps chromium` for the Python that it uses.",
    "Node": 'Have "setup" install playwright, and run `npx playwright install --with-deps chromium`.',
}


@dataclass(frozen=True)
class _User:
    """A command or a sealed check, with all the text that it is known to run."""

    name: str
    label: str
    python: str
    text: str


def _browser(context: Context) -> Finding:
    users = list(_users(context))
    runs = {run.name: run for run in commands.every_run(context, context.once(commands.measured))} if users else {}
    findings = []
    answers: dict[tuple[str, str], str | None] = {}
    for user in users:
        run = runs.get(user.name)
        language = "Python" if _IN_PYTHON.search(user.text) else "Node" if _IN_NODE.search(user.text) else None
        if run and commands.needs_a_browser(run):
            fix = _FIXES[language or ("Python" if re.search("Traceback|No module", run.output) else "Node")]
            findings.append(failed(f"{user.label} failed for want of Playwright or its Chromium.", fix))
        elif language and not context.config.judge_executor.is_remote:
            load, launch = _PROBES[language]
            probe = f"{user.python if language == 'Python' else 'node'} -", load + launch
            probe = (probe[0], load) if _OWN_BROWSER.search(user.text) else probe
            if probe not in answers:
                answers[probe] = _problem(context, *probe)
            detail = f"{user.label} needs Playwright and Chromium, which do not start here: {answers[probe]}"
            # One that passes has either found a browser in its own way, or skipped its work.
            report = warned if run and run.result == "pass" else failed
            findings.append(report(detail, _FIXES[language]) if answers[probe] else passed("Playwright starts."))
    return worst(findings, "No check needs a browser.")


def _problem(context: Context, command: str, program: str) -> str | None:
    result = interpreters.ask(context, command, program, "browser probe")
    if not result.passed and context.is_resuming:
        commands.prepare(context)  # The clone may hold a round that lost.
        result = interpreters.ask(context, command, program, "browser probe")
    errors = [line for line in result.stderr.splitlines() if re.search(r"Error\b.*:|not found|browserType", line)]
    return None if result.passed else one_line(errors[0] if errors else f"the probe {result.ending}")


def _users(context: Context) -> Iterator[_User]:
    for command in interpreters.judging_commands(context.config):
        text = "\n".join([command, *_committed_text(context, command)])
        yield _User(command, f"`{one_line(command, 120)}`", interpreters.python_of(command), text)
    folder = context.paths.sealed
    for path in bar.sealed_checks(folder):
        text, name = _opening(path), path.relative_to(folder).as_posix()
        first = text.partition("\n")[0]
        python = first.removeprefix("#!").strip() if re.match(r"#!.*python", first) else interpreters.python_of(text)
        yield _User(name, "A sealed check" if context.is_preflight else name, python, text)


def _committed_text(context: Context, command: str) -> list[str]:
    """The lines about browsers in the files that the command names, or that its test runner would load."""
    words = {os.path.normpath(word) for word in re.findall(r"[\w./-]+\.(?:py|sh|[cm]?[jt]s)\b", command)}
    paths = sorted(words.intersection(context.tracked))
    paths += ["*test*.py"] if "pytest" in command and not paths else []
    search = ("grep", "-hIiE", r"playwright|executable_?path|channel|firefox|webkit|over_?cdp", context.champion, "--")
    found = [context.git.attempt(*search, *paths) or ""] if paths else []
    if script := re.search(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", command):
        package = context.git.attempt("show", f"{context.champion}:package.json") or ""
        found += re.findall(rf'"{script[1]}"\s*:\s*"(.*)', package)
    return found


def _opening(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_READ_BYTES).decode(errors="replace")


CHECKS = [Check("browser", "Playwright and Chromium start, when a check needs them.", _browser, ("setup",))]
