"""The bubblewrap command, in the words that version 0.8 knows, and whether this machine can run it."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.text import one_line

_GPUS = ("nvidia*", "dri", "kfd", "dxg", "accel")
_MARK = Path("/dev/relay-sandbox")
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_WITHOUT = 'set "sandbox": {"enabled": false} in relay.json to run unconfined.'


def command(*, has_network: bool, devices: Path = Path("/dev")) -> list[str]:
    """Up to the mounts. The whole system starts out read-only."""
    words = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", *([] if has_network else ["--unshare-net"])]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_SETFCAP"]  # Without it, root cannot start a CLI's own sandbox inside this one.
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--dir", str(_MARK)]
    for device in (path for pattern in _GPUS for path in sorted(devices.glob(pattern))):
        words += ["--dev-bind-try", str(device), f"/dev/{device.name}"]
    return words


@cache
def require(*, has_network: bool = True) -> None:
    """Raise unless a sandbox starts here."""
    if sys.platform != "linux":
        problem = "The sandbox needs Linux, and Relay will not run unconfined when it was asked for."
        raise RelayError(problem, Exit.DOCTOR, remedy=f"Use a Linux machine or container, or {_WITHOUT}")
    if not shutil.which("bwrap"):
        remedy = f"Install it (`sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`), or {_WITHOUT}"
        raise RelayError("The sandbox needs bubblewrap, and `bwrap` is not on PATH.", Exit.DOCTOR, remedy=remedy)
    argv = [*command(has_network=has_network), "--", "/bin/sh", "-c", ":"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, cwd=os.sep, start_new_session=True)
    if done.returncode:
        complaint = one_line(os.fsdecode(done.stderr), 300) or f"it exited {done.returncode}"
        raise RelayError(f"The sandbox cannot start here: {complaint}.", Exit.DOCTOR, remedy=_remedy())


def is_inside() -> bool:
    """Whether this very process runs in a sandbox of Relay's."""
    return _MARK.exists()


def works() -> bool:
    try:
        require()
    except RelayError:
        return False
    return True


def _remedy() -> str:
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return (
            "Ubuntu's AppArmor restricts user namespaces. Give bwrap a profile with the `userns` permission, or lift "
            f"the restriction with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, or {_WITHOUT}"
        )
    return (
        "Allow unprivileged user namespaces: `sysctl user.max_user_namespaces` must be above 0, and a container "
        f"must permit them. Or {_WITHOUT}"
    )
