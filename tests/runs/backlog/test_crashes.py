"""Kill the supervisor at each write from a task's submit to the end of the run. No task is lost or done twice."""

from functools import partial
from itertools import count

import pytest

from tests import failing, forked
from tests.backlog import BUILD, item, plan, review
from tests.scripted import Scripted

SHARDS = 3
# It finishes what it began even when its supervisor dies, so that its own count is exact.
COUNTING = f"trap '' INT TERM; touch $DIR/armed; {BUILD} && echo $RELAY_TASK >> $DIR/built"


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_the_supervisor_at_every_write(tmp_path, shard):
    for number in count(1 + shard, SHARDS):
        scripted, fired = Scripted(tmp_path / str(number)), tmp_path / f"fired-{number}"
        plan(scripted, todo := item("a", verify=""), rest=COUNTING, session={"grace_seconds": 60})
        scripted.steps("reviewer", rest=review(True))
        start = scripted.git("rev-parse", "HEAD")
        sabotage = partial(failing.sabotage, "kill", number, fired, armed=scripted.agent / "armed")
        first = forked.relay_run(scripted.root, prepare=sabotage)
        if not fired.exists():
            break
        print(number, fired.read_text(), first.stderr)
        assert first.returncode == -9

        scripted.run()
        assert (scripted.agent / "built").read_text() == "a\n" and scripted.promoted == [True]
        assert scripted.git("rev-parse", "HEAD~1") == start and scripted.read("a.txt") == "built\n"
        assert scripted.read("TODO.md") == todo.replace("[ ]", "[x]")
        assert sum(line["worked"] for line in scripted.sessions if line["role"] == "reviewer") == 1
    assert number > 20
