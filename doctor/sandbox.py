"""The sandbox, proved from inside."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.supervisor.process.policy import Sandbox, holds_any
from relay.supervisor.ratchet.record import bar
from relay.supervisor.session.sandboxing import user_paths
from relay.supervisor.store import files
from relay.supervisor.store.state_folder import state_directory
from relay.supervisor.text import some

_PROBE = """\
echo > inside || exit 1
cat "$0" > /dev/null && echo read
for outside; do (echo > "$outside"); done
exit 0
"""
_SECONDS = 60


def _sandbox(context: Context) -> Finding:
    if not (sandbox := context.sandbox):
        return skipped("It is off: sessions and checks run with all your rights. `relay init --sandbox` turns it on.")
    return worst([*_leaks(context, sandbox), *_missing_paths(context), passed(_proved(sandbox))])


def _leaks(context: Context, sandbox: Sandbox) -> Iterator[Finding]:
    (folder := context.scratch / "sandbox").mkdir(exist_ok=True)
    secret = next(iter(bar.files_under(context.paths.sealed)), None) or _decoy(context)
    places = [Path.home(), context.root, context.git.directory, state_directory(), context.scratch]
    granted = [place for place in places if any(holds_any(path, [place]) for path in sandbox.writable)]
    outside = [place / f".relay-probe-{uuid.uuid4().hex[:8]}" for place in places if place not in granted]
    argv = ["/bin/sh", "-c", _PROBE, str(secret), *map(str, outside)]
    done = context.runner.command(argv, folder, timeout=_SECONDS, label="the sandbox's probe")
    fix = "Check the paths under `sandbox` in relay.json."
    if not done.passed or not (folder / "inside").exists():
        yield failed(f"A command in the sandbox could not write its own folder: it {done.ending}.", fix)
    if "read" in done.stdout:
        yield failed("A command in the sandbox could read a sealed file.", fix)
    for path in filter(Path.exists, outside):
        files.remove(path)
        yield failed(f"A command in the sandbox could write in {path.parent}.", fix)
    if granted:
        detail = f"sandbox.write lets every session change {some([str(place) for place in granted])}."
        yield warned(detail, "Name a narrower folder.")


def _decoy(context: Context) -> Path:
    """For a project that has no sealed checks."""
    files.replace(path := context.scratch / "sealed" / "check", "sealed", durable=False)
    return path


def _missing_paths(context: Context) -> Iterator[Finding]:
    settings = context.config.sandbox
    for key, written in (("write", settings.write), ("read", settings.read), ("hide", settings.hide)):
        if missing := [str(path) for path in user_paths(written, context.root) if not path.exists()]:
            detail = f"sandbox.{key} names {some(missing)}, which does not exist, so it has no effect."
            yield warned(detail, "Create it, or correct the path.")


def _proved(sandbox: Sandbox) -> str:
    if sandbox.network is None:
        network = "The network is open."
    else:
        network = f"The network is limited to {some([*sandbox.network, 'the service of the CLI'], 10)}."
    return f"From inside, a write outside failed and a sealed file could not be read. {network}"


CHECKS = [Check("sandbox", "The sandbox starts, stops a write outside it and hides the sealed checks.", _sandbox)]
