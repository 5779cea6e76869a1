"""A tick describes the champion, and goes when it stops being true."""

from tests.backlog import BUILD, item, plan, review, roles, states, tasks

UNDO_A = f"rm a.txt; {BUILD}"


def unnoticed(scripted):
    """A list in which the round for b does not see that it undoes a, as in a long list that it reruns only part of."""
    return item("a", verify=f"test -f a.txt || {{ test -f b.txt && mkdir {scripted.agent}/once; }}") + item("b")


def test_an_undone_task_is_found_named_and_done_again(scripted):
    output = plan(scripted, unnoticed(scripted), BUILD, UNDO_A).run().stdout

    assert "The task a is open again: round 1 had done it, but `test -f a.txt" in output
    assert scripted.promoted == [True] * 3 and "all 2 tasks are done" in output
    assert "Round 1 had done it" in scripted.prompt(3) and scripted.read("TODO.md").count("[x]") == 2
    assert [len(line["undone"]) for line in scripted.ledger("verification")] == [1, 0]


def test_a_run_that_ends_at_its_cap_delivers_no_false_tick(scripted):
    todo = unnoticed(scripted)
    output = plan(scripted, todo, BUILD, UNDO_A, caps={"rounds": 2}).run().stdout

    assert "round cap" in output and "Reopened:  a" in output and states(scripted) == {"a": "todo", "b": "done"}
    assert scripted.read("TODO.md") == todo.replace("[ ] b", "[x] b") and not scripted.git("diff", "HEAD")

    scripted.commit({"a.txt": "by hand"})
    scripted.relay("sync", "HEAD")
    assert states(scripted) == {"a": "done", "b": "done"} and scripted.read("TODO.md").count("[x]") == 2


def test_a_failure_from_outside_costs_no_session_and_is_looked_at_again(scripted):
    down = scripted.agent / "down"
    plan(scripted, item("a", verify=f"test -f a.txt -a ! -f {down}") + item("b"), BUILD, f"touch {down}; {BUILD}")

    assert "outside the repository" in scripted.run(code=8).stdout and states(scripted)["a"] == "parked"
    down.unlink()
    assert "all 2 tasks are done" in scripted.run().stdout and len(scripted.sessions) == 2


def test_work_that_the_user_takes_out_is_open_although_its_tick_is_left(scripted):
    plan(scripted, item("a", verify=""), reviews=[review(True)]).run()
    scripted.git("rm", "-q", "a.txt")
    scripted.git("commit", "-qm", "Take it out")

    assert "The task a is open again" in scripted.relay("sync", "HEAD").stdout
    assert "no longer in the champion" in tasks(scripted)["a"]["remark"] and "[x]" not in scripted.read("TODO.md")


def test_a_title_does_not_make_new_work_done(scripted):
    text = "Say how to install it, with the commands for Linux and for macOS."
    plan(scripted, item("docs", text, verify=""), tracked=False, reviews=[review(True)]).run()

    scripted.write({"TODO.md": "# Plan\n" + item("docs", text.replace("commands", "command"), verify="")})
    assert states(scripted) == {"docs": "done"}
    scripted.write({"TODO.md": item("docs", "Describe the new export formats.", verify="")})
    assert states(scripted) == {"docs": "todo"}


def test_a_round_meets_the_verify_that_the_list_has_by_then(scripted):
    (scripted.agent / "edited").write_text(item("a", verify="grep -q tested a.txt"))
    plan(scripted, item("a"), f"cp $DIR/edited $RELAY_ROOT/TODO.md; {BUILD}", caps={"rounds": 1}).run()
    assert scripted.promoted == [False] and "grep -q tested" in scripted.reasons[0]


def test_unfinished_work_is_kept_even_if_it_breaks_a_check(scripted):
    half = "touch a.txt broken; submit --unfinished --no-change || submit --unfinished"
    plan(scripted, item("a"), half, "rm broken && submit", checks=["test ! -f broken"]).run()

    assert scripted.promoted == [False, True] and "unfinished" in scripted.reasons[0]
    assert "--unfinished" in scripted.prompt(1) and "already in this folder" in scripted.prompt(2)


def test_a_failing_test_and_then_its_code_are_done_with_green_checks(scripted):
    scripted.commit({"tests/old.sh": "true\n"})
    todo = item("Test the greeting", verify="! sh tests/hello.sh") + item("Greet", verify="sh tests/hello.sh")
    marked = "echo '! test -f hello.txt # expected to fail' > tests/hello.sh; submit"
    code = "touch hello.txt; echo 'test -f hello.txt' > tests/hello.sh; submit"
    checks = ["for one in tests/*.sh; do sh $one || exit 1; done"]
    output = plan(scripted, todo, marked, code, reviews=[review(True)] * 2, checks=checks).run().stdout

    assert "all 2 tasks are done" in output and roles(scripted) == ["builder", "reviewer"] * 2
    assert "expected failure" in scripted.prompt(1) and "asks for a test that fails" in scripted.prompt(1, "reviewer")
    assert "wrote or edited tests/hello.sh" in scripted.prompt(2, "reviewer")
