"""The doctor's probes of opencode, and what their answers mean."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from relay.supervisor.harness.base import Launch, LaunchRequest
from relay.supervisor.harness.diagnosis import Diagnosis, ProbeResult, Problem
from relay.supervisor.harness.fields import dig
from relay.supervisor.harness.launching import read_settings, subcommand
from relay.supervisor.harness.opencode.start import launch
from relay.supervisor.harness.reading import parse


def probes(request: LaunchRequest) -> dict[str, Launch]:
    """It loads its plugins, then finds no message. Should a stray argument be one, it finds no such session.

    Each probe needs the plugin. Without one it exits in the middle of an install, and its lock blocks the next start.
    """
    real = launch(replace(request, resume="ses_none"))
    # Side by side, the probes would lock its database.
    real = replace(real, env={**real.env, "OPENCODE_DB": ":memory:"})
    made = {"start": real, "models": subcommand(request, real, "opencode", "models")}
    if request.access == "write":
        made["agent"] = subcommand(request, real, "opencode", "debug", "agent", "build")
    return made


def examine(request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
    start, model, usable = answers["start"], request.settings.model, answers["models"].stdout.split()
    provider, has_provider, _ = (model or "").partition("/")
    diagnosis = Diagnosis(route=f"the provider {provider}" if has_provider else "the provider of its default model")
    if not any(words in start.stderr for words in ("must provide a message", "Session not found")):
        diagnosis.refusal = "it printed its usage" if "Positionals:" in start.stderr else start.complaint
    if model and not has_provider:
        diagnosis.config.append(
            Problem(f"the model {model} names no provider", "Write it as `opencode models` lists it.")
        )
    elif answers["models"].exit_code == 0 and not read_settings(project / "opencode.json").get("provider"):
        # It lists the models of those providers that have a login.
        diagnosis.has_login = any(name.startswith(provider + has_provider) for name in usable)
        if model and diagnosis.has_login and model not in usable:
            diagnosis.config.append(Problem(f"it knows no model {model}", "Choose one that `opencode models` lists."))
    if "agent" in answers and dig(parse(answers["agent"].stdout), "tools.bash") is False:
        fix = "Allow bash under `permission` in opencode's configuration."
        diagnosis.permissions.append(Problem("it may not use the shell, so it cannot submit a round", fix))
    return diagnosis
