"""What the supervisor's benchmarks share."""

import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.support import Project

# It stamps its own first and last moments, so a gap is all that lies between two of its runs. It is
# bash, because a slower program's own start would pad both sides of the ratio.
AGENT = """\
began=$EPOCHREALTIME
read -r -d '' prompt
if [[ $RELAY_ROLE ]]; then
  printf %09d "$RELAY_ROUND" > src/0/0.txt
  echo '{"type":"usage","input_tokens":1000,"cost_usd":0.01}'
  relay round submit --summary "One more step" --handover "$(printf 'What I learnt. %.0s' {1..40})"
fi
echo "$began ${#prompt} $EPOCHREALTIME" >> "$1"
"""


@contextmanager
def repository(file_count):
    with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
        project = Project(Path(folder, "project"))
        project.write(
            {f"src/{number // 100}/{number}.txt": f"line {number}\n" * 20 for number in range(file_count - 1)}
        )
        project.git("add", "--all")
        project.git("-c", "gc.auto=0", "commit", "-qm", "Add the files")
        project.git("repack", "-adq")
        yield project


class Stamps:
    def __init__(self, project):
        self.log, script = project.root.with_name("stamps"), project.root.with_name("agent.sh")
        script.write_text(AGENT)
        self.argv = ["bash", str(script), str(self.log)]

    def configure(self, project, **config):
        harness = {"name": "command", "command": self.argv}
        project.configure(harness=harness, caps={"rounds": None}, judge={"mode": "checks"}, **config)

    def take(self):
        """The median gap in seconds, the last prompt's size and the median session, since the last call."""
        rows = [[float(word) for word in line.split()] for line in self.log.read_text().splitlines()]
        self.log.unlink()
        return (
            median(after[0] - before[2] for before, after in pairwise(rows)),
            rows[-1][1],
            median(row[2] - row[0] for row in rows),
        )


def seconds(argv, stdin=b"", cwd=None):
    began = time.perf_counter()
    subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, check=True)
    return time.perf_counter() - began


def ratio(subject, yardstick, stdin=b"", runs=40):
    """Of median wall times, taken in alternation."""
    pairs = [(seconds(subject, stdin), seconds(yardstick, stdin)) for _ in range(runs)]
    return median(one for one, _ in pairs) / median(other for _, other in pairs)
