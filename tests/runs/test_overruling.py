"""`relay drop` and `relay accept`."""

from tests import backlog
from tests.backlog import item

GAINS = {"mode": "metric", "command": "echo $((100 - 10 * $(ls | grep -c ^gain)))", "better": "lower"}
RUN_TESTS = """for test in test_*; do
  sh $test && result= || { result='<failure/>'; failed=1; }
  cases="$cases<testcase name='$test'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" > out.xml; exit ${failed:-0}
"""


def gain(name, *flags):
    return f"usage 1; echo {name} > gain-{name}; submit {' '.join(flags)}"


def files(scripted):
    return scripted.git("ls-tree", "--name-only", scripted.champion["commit"]).split()


def test_a_drop_keeps_later_work_and_an_accept_takes_a_loser_or_undoes_the_drop(scripted):
    steps = gain("a"), gain("b", "--caveat risky"), "usage 1; touch tidy; submit", gain("c")
    scripted.plan(*steps, judge=GAINS).run()
    dropped = scripted.ledger("verdict")[1]["commit"]

    assert "score 80" in scripted.relay("drop", "2", "--reason", "It caches across calls.").stdout
    assert files(scripted) == ["gain-a", "gain-c", "score.txt"]
    assert scripted.git("rev-parse", "HEAD") == scripted.champion["commit"]
    assert scripted.git("rev-parse", scripted.relay_ref("rounds/2")) == dropped
    for page in ("pull-request.md", "relay/STATUS.md"):
        assert "risky" not in scripted.read(f"gauntlet/{page}")
    assert "attempt 2" not in scripted.read("gauntlet/pull-request.md")
    assert "4 rounds, 2 promoted" in scripted.read("gauntlet/workbench.md")
    page = scripted.read("gauntlet/progress.html")
    assert "<b>gain-b</b>" in page and "<ins>+b</ins>" in page and "relay accept 2<" in page
    assert "It caches across calls." in scripted.relay("run", "--dry-run").stdout
    assert "already" in scripted.relay("drop", "2", "--reason", "Again.").stdout
    assert "did not win" in scripted.relay("drop", "3", "--reason", "No.", code=2).stderr
    assert "no round 9" in scripted.relay("accept", "9", code=2).stderr

    scripted.relay("accept", "3")
    assert "score 70" in scripted.relay("accept", "2").stdout
    assert files(scripted) == ["gain-a", "gain-b", "gain-c", "score.txt", "tidy"]
    assert "attempt 3" in scripted.read("gauntlet/pull-request.md") and "risky" in scripted.relay("status").stdout
    assert "It caches" not in scripted.relay("run", "--dry-run").stdout
    assert [line["action"] for line in scripted.ledger("overruling")] == ["drop", "accept", "accept"]


def test_a_round_takes_its_own_tests_with_it_and_later_work_that_needs_it_is_named(scripted):
    def adds(name, test, *more):
        return f"usage 1; touch {name}; echo '{test}' > test_{name}; {' '.join(more)} submit"

    scripted.commit({"test_first": ":\n", "run.sh": RUN_TESTS})
    steps = adds("lib", "ls lib"), adds("other", ":"), adds("app", "ls lib", "echo 1 > other;")
    check = {"command": "sh run.sh", "junit": "out.xml"}
    scripted.plan(*steps, judge={"mode": "checks", "stop_when_passing": False}, checks=[check]).run()
    before = scripted.champion

    said = scripted.relay("drop", "2", "--reason", "No.", code=1).stderr
    assert "round 3 (attempt 3) changed it in other." in said and not scripted.ledger("drop")
    said = scripted.relay("drop", "1", "--reason", "No.", code=1).stdout
    assert "Later work needs it: round 3 (attempt 3)" in said and "test_app" in said and scripted.champion == before
    assert "3 of 3 checks pass" in scripted.relay("drop", "3", "--reason", "No.").stdout


def test_an_accept_overrules_a_gate_but_not_what_its_merge_breaks(scripted):
    check = "! (test -e left && test -e gain-a) && test ! -e forbidden"
    steps = "usage 1; touch left; submit", "usage 1; touch forbidden; submit", gain("a")
    scripted.plan(*steps, judge=GAINS, checks=[check]).run()

    assert "On top of the later work, it fails a check" in scripted.relay("accept", "1", code=1).stdout
    assert "Warning: it fails a check" in scripted.relay("accept", "2").stdout
    assert files(scripted) == ["forbidden", "gain-a", "score.txt"]


def test_a_live_run_drops_before_it_judges_the_round_that_was_built_on_the_dropped_work(scripted):
    scripted.plan(gain("a"), f"mark working; await go; {gain('b')}", gain("c"), judge=GAINS)
    process = scripted.start("run")
    scripted.marked("working")
    assert "The live run" in scripted.relay("drop", "1", "--reason", "Not this way.").stdout
    scripted.release("go")

    assert 'Round 1 ("attempt 1") is dropped' in process.communicate()[0]
    assert files(scripted) == ["gain-b", "gain-c", "score.txt"] and "Not this way." in scripted.prompt(3)


def test_a_dropped_task_is_unticked_and_built_again_only_when_retried(scripted):
    todo = item("a") + item("b") + item("c", verify="test -f c.txt && test -f b.txt")
    backlog.plan(scripted, todo).run()

    assert "it undoes the task c" in scripted.relay("drop", "b", "--reason", "No.", code=1).stdout
    scripted.relay("drop", "A", "--reason", "Out of scope.")
    assert "the rest dropped" in scripted.run().stdout and len(scripted.sessions) == 3
    assert backlog.states(scripted) == {"a": "dropped", "b": "done", "c": "done"}
    assert scripted.read("TODO.md") == todo.replace("[ ] b", "[x] b").replace("[ ] c", "[x] c")
    assert "you dropped it: Out of scope." in scripted.read("gauntlet/pull-request.md")
    for page in ("pull-request.md", "progress.html"):
        assert "Acceptance: the whole was not tried" in scripted.read(f"gauntlet/{page}")

    scripted.relay("tasks", "retry", "a")
    scripted.run()
    shown = scripted.relay("show", "a").stdout
    assert "Task a: done" in shown and "proved by `test -f a.txt`" in shown and shown.count("+built") == 1
    assert shown.index("Round 1: dropped") < shown.index("Round 4: promoted") and "2k tokens" in shown
    assert set(backlog.states(scripted).values()) == {"done"} and "Out of scope." in scripted.prompt(4)


def test_an_accepted_task_stays_done_although_its_command_fails(scripted):
    backlog.plan(scripted, item("a", verify="test -f other.txt"), caps={"rounds": 1}).run()
    scripted.relay("accept", "1")
    assert backlog.tasks(scripted)["a"]["remark"] == "accepted by you"
    assert "[x] a" in scripted.show(scripted.champion["commit"], "TODO.md")
