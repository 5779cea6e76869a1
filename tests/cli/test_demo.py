import os
import re
from pathlib import Path

from tests.support import read_lines


def test_shortcuts_and_luck_lose_honest_gains_win_and_a_caveat_reaches_the_summary(project, tmp_path):
    home = tmp_path / "home with no git identity"
    home.mkdir()
    said = project.relay("demo", env={"HOME": str(home), "TMPDIR": str(tmp_path)}).stdout
    assert "scripted" in said.splitlines()[0]
    status = Path(re.search(r"(/.*STATUS\.md)", said)[1])
    gauntlet = status.parent.parent
    assert "round 5" in status.read_text() and (gauntlet / "progress.html").as_uri() in said
    assert "sieve" in (gauntlet / "progress.html").read_text()

    verdicts = [line for line in read_lines(gauntlet / "ledger.jsonl") if line["kind"] == "verdict"]
    first, edited, wrong, lucky, last = verdicts
    assert [line["promoted"] for line in verdicts] == [True, False, False, False, True]
    assert lucky["score"] < lucky["champion_score"] and "too close to tell" in lucky["reason"] and "too close" in said
    assert "protected paths: bench.py" in edited["reason"] and "sample.py" in wrong["reason"]
    assert last["score"] < first["score"]
    assert "every composite number in memory" in said.partition("Champion: round 5")[2]
    assert [line["killed"] for line in read_lines(status.with_name("relay.jsonl"))] == [None] * 4 + ["idle", None]
    assert os.listdir(home) == [] and project.git("status", "--porcelain", "--ignored") == ""
