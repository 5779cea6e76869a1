"""Which won rounds a commit of the user's still holds."""

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.wins import outcomes, wins_in


def test_the_files_say_which_rounds_are_held_whatever_the_history(scripted):
    start = scripted.git("rev-parse", "HEAD")
    scripted.plan("echo one > one.txt; score 90", "score 80", "echo three > three.txt; score 70", "score 99").run()
    paths, git = RunPaths.discover(scripted.root), scripted.git
    first, second, third, lost = (verdict["commit"] for verdict in scripted.ledger("verdict"))

    def held_after(*commands, files=None):
        git("checkout", "-q", "--detach", third)
        for command in commands:
            git(*command.split())
        if files:
            scripted.commit(files)
        return [win.verdict.round for win in outcomes(paths, git("rev-parse", "HEAD")).held]

    assert held_after(f"checkout -q {first}") == [1]
    assert held_after(f"checkout -q {start}", files={"score.txt": "5\n"}) == []
    assert held_after(f"reset -q --soft {start}", "commit -qm squashed", files={"other.txt": "mine\n"}) == [1, 2, 3]
    assert held_after(f"revert -n {third}", "commit -qm by-hand") == [1, 2]
    assert held_after(f"revert --no-edit {third}", "revert --no-edit HEAD") == [1, 2, 3]
    assert held_after(files={"three.txt": "three, reworded\n"}) == [1, 2, 3]
    assert held_after(f"revert --no-edit {third}", files={"score.txt": "81\n"}) == [1, 2]
    assert held_after(f"checkout -q {lost}") == [1, 2, 3, 4]

    held_after(f"revert --no-edit {third}")
    assert "undoes round 3 (attempt 3)" in scripted.relay("amend", "--adopt", "HEAD").stdout
    described = scripted.read("gauntlet/pull-request.md")
    assert "attempt 2" in described and "attempt 3" not in described
    assert "Round 3: undone" in scripted.read("gauntlet/workbench.md")
    assert scripted.ledger("amend")[0]["gone"] == [3]
    assert [win.verdict.commit for win in wins_in(paths, git("rev-parse", "HEAD"), but_not_in=first)] == [second]
    assert [win.verdict.round for win in outcomes(paths, third).held] == [1, 2, 3]
