"""The bubblewrap command, in the words that version 0.8 knows, and whether this machine can run it."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.text import one_line

_GPUS = ("nvidia*", "dri", "kfd", "dxg", "accel")
MARK = Path("/dev/relay-sandbox")
"""A folder that exists only inside."""
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def command(*, has_network: bool, devices: Path = Path("/dev")) -> list[str]:
    """Up to the mounts. The whole system starts out read-only."""
    words = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", *([] if has_network else ["--unshare-net"])]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_SETFCAP"]  # Without it, root cannot start a CLI's own sandbox inside this one.
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--dir", str(MARK)]
    for device in (path for pattern in _GPUS for path in sorted(devices.glob(pattern))):
        words += ["--dev-bind-try", str(device), f"/dev/{device.name}"]
    return words


class Obstacle(NamedTuple):
    problem: str
    remedy: str
    """It has no full stop, so that a caller can say what comes next."""


@cache
def obstacle(*, has_network: bool = True) -> Obstacle | None:
    """What keeps a sandbox from starting here, if anything."""
    if sys.platform != "linux":
        return Obstacle("The sandbox needs Linux.", "Use a Linux machine or container")
    if not shutil.which("bwrap"):
        remedy = "Install it (`sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`)"
        return Obstacle("The sandbox needs bubblewrap, and `bwrap` is not on PATH.", remedy)
    argv = [*command(has_network=has_network), "--", "/bin/sh", "-c", ":"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, cwd=os.sep, start_new_session=True)
    if done.returncode:
        complaint = one_line(os.fsdecode(done.stderr), 300) or f"it exited {done.returncode}"
        return Obstacle(f"The sandbox cannot start here: {complaint}.", _namespace_remedy())
    return None


def require(*, has_network: bool = True) -> None:
    """Relay does not run unconfined when the sandbox was asked for."""
    if found := obstacle(has_network=has_network):
        remedy = f'{found.remedy}, or set "sandbox": {{"enabled": false}} in relay.json to run unconfined.'
        raise RelayError(found.problem, Exit.DOCTOR, remedy=remedy)


def is_inside() -> bool:
    """Whether this very process runs in a sandbox of Relay's."""
    return MARK.exists()


def _namespace_remedy() -> str:
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return (
            "Ubuntu's AppArmor restricts user namespaces. Give bwrap a profile with the `userns` permission, or lift "
            "the restriction with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    return "Allow user namespaces (`sysctl user.max_user_namespaces` must be above 0, and a container must permit them)"
