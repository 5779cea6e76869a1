import os
import re
from pathlib import Path

from tests.support import read_lines


def test_the_demo_wins_breaks_worsens_turns_down_noise_hangs_and_wins(project, tmp_path):
    home = tmp_path / "home with no git identity"
    home.mkdir()
    said = project.relay("demo", env={"HOME": str(home), "TMPDIR": str(tmp_path)}).stdout
    assert "scripted" in said.splitlines()[0]
    status = Path(re.search(r"(/.*STATUS\.md)", said)[1])
    gauntlet = status.parent.parent
    assert "round 5" in status.read_text() and (gauntlet / "progress.html").as_uri() in said
    assert "sieve" in (gauntlet / "progress.html").read_text()

    verdicts = [line for line in read_lines(gauntlet / "ledger.jsonl") if line["kind"] == "verdict"]
    first, broken, worse, lucky, last = verdicts
    assert [line["promoted"] for line in verdicts] == [True, False, False, False, True]
    assert lucky["score"] < lucky["champion_score"] and "too close to tell" in lucky["reason"] and "too close" in said
    assert "test_squares_are_not_prime" in broken["detail"]
    assert last["score"] < first["score"] < worse["score"]
    assert [line["killed"] for line in read_lines(status.with_name("relay.jsonl"))] == [None] * 4 + ["idle", None]
    assert os.listdir(home) == [] and project.git("status", "--porcelain", "--ignored") == ""
