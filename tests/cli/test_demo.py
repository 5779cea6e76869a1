import os
import re
from pathlib import Path

from tests.support import read_lines


def test_the_demo_wins_breaks_worsens_hangs_and_wins(project, tmp_path):
    home = tmp_path / "home with no git identity"
    home.mkdir()
    said = project.relay("demo", env={"HOME": str(home), "TMPDIR": str(tmp_path)}).stdout
    assert "scripted" in said.splitlines()[0]
    status = Path(re.search(r"(/.*STATUS\.md)", said)[1])
    gauntlet = status.parent.parent
    assert "round 4" in status.read_text() and (gauntlet / "progress.html").as_uri() in said
    assert "sieve" in (gauntlet / "progress.html").read_text()

    first, broken, worse, last = (line for line in read_lines(gauntlet / "ledger.jsonl") if line["kind"] == "verdict")
    assert [line["promoted"] for line in (first, broken, worse, last)] == [True, False, False, True]
    assert "test_squares_are_not_prime" in broken["detail"]
    assert last["score"] < first["score"] < worse["score"]
    assert [line["killed"] for line in read_lines(status.with_name("relay.jsonl"))] == [None, None, None, "idle", None]
    assert os.listdir(home) == [] and project.git("status", "--porcelain", "--ignored") == ""
