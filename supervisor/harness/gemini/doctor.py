"""The doctor's probes of Gemini CLI, and what their answers mean."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.diagnosis import Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import dig, string
from relay.supervisor.harness.gemini.output import NO_INPUT, NO_LOGIN
from relay.supervisor.harness.gemini.start import launch
from relay.supervisor.harness.launching import folder, has_flag, read_settings

_SYSTEM_SETTINGS = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli", "settings.json"
)
_ROUTES = {
    "gemini-api-key": "an API key (GEMINI_API_KEY)",
    "oauth-personal": "a Google login",
    "vertex-ai": "Vertex AI",
}


def probes(request: LaunchRequest) -> dict[str, Launch]:
    """With no input it fires the start hook and exits. A stray argument would be input, so those are tried apart."""
    bare = launch(replace(request, prompt="", settings=request.settings.model_copy(update={"args": []})))
    flags = replace(bare, argv=[*bare.argv, "--list-extensions", *request.settings.args])
    return {"start": bare} | ({"flags": flags} if request.settings.args else {})


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, args = answers["start"], request.settings.args
    diagnosis = Diagnosis(has_login={NO_LOGIN: False, NO_INPUT: True}.get(start.exit_code or 0))
    if diagnosis.has_login is None:
        diagnosis.refusal = start.complaint
    elif "flags" in answers and answers["flags"].exit_code not in (0, NO_LOGIN):
        diagnosis.refusal = answers["flags"].complaint
    users = folder(request.env, "GEMINI_CLI_HOME", "") / ".gemini/settings.json"
    method = string(dig(read_settings(users), "security.auth.selectedType"))
    diagnosis.route = _ROUTES.get(method) or f"the sign-in method {method or 'that its variables select'}"
    # These two outrank the settings that Relay writes.
    stronger = [_SYSTEM_SETTINGS, *(() if request.neutral else [project / ".gemini/settings.json"])]
    for path in stronger:
        settings = read_settings(path)
        if dig(settings, "hooksConfig.enabled") is False:
            diagnosis.policies.append(Problem(f"{path} turns hooks off", "Remove hooksConfig.enabled from it."))
        if dig(settings, "experimental.autoMemory"):
            diagnosis.memory.append(Problem(f"{path} turns memory on", "Remove experimental.autoMemory from it."))
    if request.access == "write":
        layers = {path: read_settings(path) for path in (users, *stronger)}
        for path in (path for path, settings in layers.items() if dig(settings, "security.disableYoloMode")):
            fix = "Remove security.disableYoloMode from it."
            diagnosis.permissions.append(Problem(f"{path} forbids running without approvals", fix))
        is_chosen = has_flag(args, "-s", "--sandbox") or any(dig(one, "tools.sandbox") for one in layers.values())
        if request.env.get("GEMINI_SANDBOX", str(is_chosen)).lower() not in ("", "0", "false"):
            fix = 'Add "GEMINI_SANDBOX": "false" to harness.env.'
            diagnosis.permissions.append(
                Problem("Relay's hooks and `relay round submit` are not set up for its sandbox", fix)
            )
    return diagnosis
