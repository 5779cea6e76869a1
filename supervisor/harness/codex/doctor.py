"""The doctor's probes of Codex, and what their answers mean."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.codex.start import launch
from relay.supervisor.harness.diagnosis import Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import obj, string
from relay.supervisor.harness.launching import folder, has_flag, read_settings, subcommand, value_of

_REQUIREMENTS = Path("/etc/codex/requirements.toml")


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    made = {"start": replace(real, prompt=""), "login": subcommand(request, real, "codex", "login", "status")}
    if "default_permissions" in " ".join(real.argv) or value_of(real.argv, "-s", "--sandbox") == "read-only":
        made["sandbox"] = subcommand(request, real, "codex", "sandbox", "--", "true")
    return made


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    args, start = request.settings.args, answers["start"]
    diagnosis = Diagnosis(refusal="" if "No prompt provided" in start.stderr else start.complaint)
    config = read_settings(folder(request.env, "CODEX_HOME", ".codex") / "config.toml")
    name = string(config.get("model_provider"))
    provider = obj(obj(config.get("model_providers")).get(name))
    if has_flag(args, "--oss", "-p", "--profile") or any("model_provider" in word for word in args):
        diagnosis.route = "the provider that harness.args selects"
    elif key := string(provider.get("env_key")):
        diagnosis.has_login, diagnosis.route = bool(request.env.get(key)), f"the provider {name}, with the key in {key}"
    elif name not in ("", "openai") and not provider.get("requires_openai_auth"):
        diagnosis.route = f"the provider {name}"
    else:
        diagnosis.has_login = answers["login"].exit_code == 0 or bool(request.env.get("CODEX_API_KEY"))
    if has_flag(args, "--ephemeral"):
        detail = "--ephemeral keeps it from writing the log that its spend is read from"
        diagnosis.config.append(Problem(detail, "Remove it from harness.args."))
    if re.search(r"--enable[ =]memories", " ".join(args)):
        diagnosis.memory.append(Problem("harness.args asks for its memories", "Remove `--enable memories`."))
    if re.search(r"--disable[ =]hooks|\bhooks(\.(Stop|PreToolUse))?=", " ".join(args)):
        diagnosis.policies.append(Problem("harness.args replaces or disables its hooks", "Remove that argument."))
    if read_settings(_REQUIREMENTS).get("allow_managed_hooks_only"):
        diagnosis.policies.append(Problem(f"{_REQUIREMENTS} allows only managed hooks", "Ask your administrator."))
    if request.access == "write" and (mode := value_of(args, "-s", "--sandbox")) in ("read-only", "workspace-write"):
        detail = f"its {mode} sandbox makes the clone's .git read-only, so a round cannot be submitted"
        diagnosis.permissions.append(
            Problem(detail, "Remove --sandbox from harness.args; Relay sets up one that works.")
        )
    elif "sandbox" in answers and answers["sandbox"].exit_code != 0 and not diagnosis.refusal:
        fix = 'Allow user namespaces, or give a builder "args": ["--sandbox", "danger-full-access"].'
        fix += " A judge needs the sandbox, so choose another judge.harness."
        diagnosis.permissions.append(Problem(f"its sandbox cannot start here: {answers['sandbox'].complaint}", fix))
    return diagnosis
