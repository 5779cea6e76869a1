"""The doctor's probes of Grok Build, and what their answers mean."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.diagnosis import Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import dig, items
from relay.supervisor.harness.grok.output import offers_memory
from relay.supervisor.harness.grok.start import launch
from relay.supervisor.harness.launching import folder, read_settings, value_of

_POLICIES = ("requirements.toml", "managed_config.toml")
_CLOSED_SANDBOXES = ("workspace", "read-only", "strict")


def probes(request: LaunchRequest) -> dict[str, Launch]:
    real = launch(request)
    # It answers this command by itself, after firing the start hook.
    return {"start": replace(real, files={**real.files, request.scratch / "prompt.md": "/context"})}


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, own = answers["start"], folder(request.env, "GROK_HOME", ".grok")
    is_signed_out = "Not signed in" in start.stdout
    diagnosis = Diagnosis(refusal="" if start.exit_code == 0 or is_signed_out else start.complaint)
    diagnosis.has_login = None if diagnosis.refusal else not is_signed_out
    if any(map(offers_memory, start.events)):
        diagnosis.memory.append(Problem("its memory stays on", "Let --no-memory and GROK_MEMORY=0 reach the program."))
    for path in (place / name for place in (own, Path("/etc/grok")) for name in _POLICIES):
        policy, fix = read_settings(path), "Ask whoever manages that file to allow it."
        if policy.get("allow_managed_hooks_only") or policy.get("allowManagedHooksOnly"):
            diagnosis.policies.append(Problem(f"{path} allows only managed hooks", fix))
        if dig(policy, "ui.disable_bypass_permissions_mode"):
            diagnosis.permissions.append(
                Problem(f"{path} forbids --always-approve, so the first edit ends a session", fix)
            )
    if request.access != "write":
        return diagnosis
    args = request.settings.args
    sandbox = value_of(args, "--sandbox") or request.env.get("GROK_SANDBOX")
    if (sandbox := sandbox or dig(read_settings(own / "config.toml"), "sandbox.profile")) in _CLOSED_SANDBOXES:
        detail = f"its {sandbox} sandbox keeps Relay's hooks from writing, so a session would have no stop gate"
        diagnosis.permissions.append(
            Problem(detail, 'Add "GROK_SANDBOX": "off" to harness.env, or use a custom profile.')
        )
    offers = [items(event.get("tools")) for event in start.events if "tools" in event]
    if value_of(args, "--deny") == "Bash" or (offers and "run_terminal_command" not in offers[-1]):
        fix = "Remove the rule against the shell from harness.args."
        diagnosis.permissions.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    return diagnosis
