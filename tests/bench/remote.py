"""What a round costs on a Slurm node beyond the same round here, and how many bytes it sends."""

import os
import random
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from tests.bench.rig import Stamps, repository
from tests.cluster.machines import Slurm
from tests.support import Project

ROUNDS = 12
SLURM = {"name": "slurm"}


def measure():
    with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
        Path(folder, "near").mkdir()
        with closing(Slurm(Path(folder, "slurm"), Path(folder, "near"))) as slurm:
            slurm.revive()
            os.environ["SLURM_CONF"] = str(slurm.settings)
            local = _round_seconds("local", "local")
            yield "seconds more for a warm round judged on a node", _round_seconds("local", SLURM) - local, None
            yield "seconds more for a warm round built on a node", _round_seconds(SLURM, "local") - local, None
            yield "seconds more for a warm round that takes two jobs", _round_seconds(SLURM, SLURM) - local, None
        small, large = (_warm_bytes(Path(folder, str(size)), size) for size in (10**4, 2 * 10**7))
    yield "bytes sent for a warm round, 20 MB repository against 10 kB", large / small, 1.2


def _round_seconds(executor, judge_executor):
    """The median time from one session's end to the next one's start, which holds all of a round's overhead."""
    with repository(1000) as project:
        stamps = Stamps(project)
        judge = {"command": "cat src/0/0.txt | grep -x '[0-9]*' || echo 0", "better": "higher", "repeats": 1}
        project.configure(
            harness={"name": "command", "command": stamps.argv},
            caps={"rounds": ROUNDS},
            executor=executor,
            judge={**judge, "executor": judge_executor},
        )
        project.relay("run")
        assert project.champion["round"] == ROUNDS
        return stamps.take()[0]


def _warm_bytes(folder, size):
    """All that the workers of one round are sent: the builder's and the evaluation's."""
    project, sent = Project(folder / "project", {"src/0/0.txt": "0"}), folder / "sent"
    (project.root / "data.bin").write_bytes(random.Random(1).randbytes(size))
    project.git("add", "--all")
    project.git("commit", "-qm", "Add the data")
    sent.mkdir()
    project.configure(
        harness={"name": "command", "command": Stamps(project).argv},
        executor={"name": "command", "command": ["sh", "-c", f'tee {sent}/$$ | "$@"', "sh"]},
        judge={"command": "cat src/0/0.txt", "better": "higher", "repeats": 1},
    )
    totals = []
    for _ in range(4):
        project.relay("run", "--once")
        totals.append(sum(path.stat().st_size for path in sent.iterdir()))
        for path in sent.iterdir():
            path.unlink()
    return median(totals[1:])
