"""How often Verify commands run over a whole list."""

import subprocess

from tests.bench.rig import repository
from tests.support import RELAY

AGENT = 'cat > /dev/null; echo "$RELAY_TASK" | tee "$RELAY_TASK.txt" >> shared.txt; relay round submit --summary Built'


def measure():
    return [(f"Verify runs for {length} tasks", _runs(length), limit) for length, limit in ((100, 3200), (200, 6000))]


def _runs(length):
    """Every task changes one shared file, so each round has as many reasons to rerun a command as it can have."""
    with repository(10) as project:
        tally = project.root.with_name("tally")
        items = (f"- [ ] t{n}\n  Verify: `echo >> {tally}; test -f t{n}.txt`\n" for n in range(length))
        project.commit({"TODO.md": "".join(items)})
        harness = {"name": "command", "command": ["sh", "-c", AGENT]}
        project.configure(harness=harness, tasks="TODO.md", caps={"rounds": length, "tokens": None})
        said = subprocess.run([RELAY, "run"], cwd=project.root, capture_output=True, text=True, check=True).stdout
        assert f"all {length} tasks are done" in said
        return len(tally.read_text())
