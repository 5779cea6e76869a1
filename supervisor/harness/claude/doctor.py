"""The doctor's probes of Claude Code, and what their answers mean."""

import re
from collections.abc import Mapping
from pathlib import Path

from relay.supervisor.harness.base import Event, Launch, LaunchRequest
from relay.supervisor.harness.claude.start import launch
from relay.supervisor.harness.diagnosis import Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import dig, items, string
from relay.supervisor.harness.launching import folder, program, read_settings, subcommand
from relay.supervisor.harness.reading import parse

_MANAGED = [
    Path(place, "managed-settings.json") for place in ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
]
_AGAINST_SUBMIT = re.compile(r"Bash(\((relay( round( submit)?)?[: ]?)?\*\))?")


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    # It answers this command by itself. As the first word, it also keeps a stray argument from becoming a prompt.
    start = subcommand(request, real, "claude", "/usage", *real.argv[len(program(request, "claude")) :])
    return {"start": start, "login": subcommand(request, real, "claude", "auth", "status")}


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    login = parse(answers["login"].stdout)
    start = next((event for event in answers["start"].events if event.get("subtype") == "init"), {})
    diagnosis = Diagnosis(refusal="" if start else answers["start"].complaint, has_login=login.get("loggedIn"))
    if diagnosis.has_login:
        diagnosis.route = f"its stored login ({string(login.get('authMethod'))})"
    if start.get("memory_paths"):
        diagnosis.memory.append(
            Problem("its auto-memory stays on", "Remove what sets CLAUDE_CODE_DISABLE_AUTO_MEMORY=0.")
        )
    for path in _MANAGED:
        if any(read_settings(path).get(key) for key in ("disableAllHooks", "allowManagedHooksOnly")):
            diagnosis.policies.append(
                Problem(f"{path} turns Relay's hooks off", "Ask your administrator to allow hooks.")
            )
    if start and request.access == "write":
        diagnosis.permissions = _obstacles(request, start, project)
    return diagnosis


def _obstacles(request: LaunchRequest, start: Event, project: Path) -> list[Problem]:
    problems = []
    if "Bash" not in items(start.get("tools")) or start.get("permissionMode") == "plan":
        fix = "Remove plan mode, or the rule against Bash, from harness.args and Claude Code's settings."
        problems.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    users = folder(request.env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    for path in (*_MANAGED, users, project / ".claude/settings.json", project / ".claude/settings.local.json"):
        settings = read_settings(path)
        rules = map(string, (*items(dig(settings, "permissions.deny")), *items(dig(settings, "permissions.ask"))))
        for rule in filter(_AGAINST_SUBMIT.fullmatch, rules):
            problems.append(Problem(f"the rule {rule} in {path} keeps it from submitting a round", "Remove that rule."))
    return problems
