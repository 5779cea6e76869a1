"""The Slurm jobs that Relay owns. Each has a row in ownership.md, under the process of its `srun`."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.process import ownership

_QUEUED = re.compile(r"^srun: job (\d+) queued", re.MULTILINE)
_ROW = re.compile(r"^\| (\d+) \| (\S+) \| .* \| Slurm job (\d+) (relay-\w+) \|", re.MULTILINE)
_TIME = re.compile(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)")
_ANSWER_SECONDS = 20


@dataclass(frozen=True)
class SlurmJob:
    """Slurm uses its ids again, so a job is known by its id and its name, as a process is by its id and its start."""

    id: str
    name: str

    def enlist(self, listing: Path, srun: ownership.Process) -> None:
        with suppress(OSError):
            ownership.enlist(listing, [srun], f"Slurm job {self.id} {self.name}")


def queued_id(stderr: str) -> str | None:
    found = _QUEUED.search(stderr)
    return found[1] if found else None


def met_time_limit(stderr: str) -> bool:
    return "DUE TO TIME LIMIT" in stderr


def seconds_left(job: SlurmJob) -> int | None:
    """Until its time limit, which may be the partition's. None when it has none, or Slurm does not say."""
    if not (found := _TIME.fullmatch(_slurm("squeue", "--noheader", f"--jobs={job.id}", "--format=%L").strip())):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def cancel(job: SlurmJob) -> None:
    """A job that has ended meanwhile is normal, and so is a controller that does not answer."""
    _slurm("scancel", "--quiet", f"--name={job.name}", job.id)


def cancel_leftovers(listing: Path) -> list[str]:
    """Cancel the listed jobs that Slurm still holds although their `srun` is gone. Returns their names."""
    rows = _ROW.findall(listing.read_text(errors="replace")) if listing.is_file() else []
    listed = {SlurmJob(id, name) for pid, start, id, name in rows if not ownership.Process(int(pid), start).is_alive()}
    if not listed or not shutil.which("squeue"):
        return []
    lines = _slurm("squeue", "--noheader", f"--user={os.getuid()}", "--format=%A %j").splitlines()
    alive = [job for job in listed if f"{job.id} {job.name}" in lines]
    for job in alive:
        cancel(job)
    return sorted(f"Slurm job {job.id}" for job in alive)


def _slurm(*words: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ANSWER_SECONDS, start_new_session=True
        ).stdout.decode(errors="replace")
    return ""
