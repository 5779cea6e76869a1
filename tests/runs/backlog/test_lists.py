"""A list from its start to its end."""

import json
import signal

from tests.backlog import ALREADY_MET, BUILD, item, plan, review, roles, says, states, tasks


def test_each_task_is_one_commit_and_the_run_stops_when_all_are_done(scripted):
    todo = "# Plan\n\n" + item("a", "Depends on: b") + "- [x] old\n" + item("b", "All of its text.")
    plan(scripted, todo, notify=f"cat >> {scripted.agent}/events")
    start = scripted.git("rev-parse", "HEAD")
    output = scripted.run().stdout

    assert "Stopped: all 3 tasks are done" in output and roles(scripted) == ["builder", "builder"]
    assert [scripted.environment(n)["RELAY_TASK"] for n in (1, 2)] == ["b", "a"]
    assert "Round 1, for the task b, is promoted" in output
    assert "task b · " in (page := scripted.read("gauntlet/progress.html")) and "Tasks done by this run" in page
    assert "All of its text." in scripted.prompt(1) and "number 3 of 3" in scripted.prompt(1)
    commits = scripted.git("rev-list", "--reverse", f"{start}..HEAD").split()
    assert [scripted.git("show", "--format=", "--name-only", one).split() for one in commits] == [
        ["TODO.md", "b.txt"],
        ["TODO.md", "a.txt"],
    ]
    assert scripted.show(commits[0], "TODO.md") == todo.replace("[ ] b", "[x] b").strip()
    assert scripted.read("TODO.md") == todo.replace("[ ]", "[x]")
    assert "3 of 3 done" in scripted.read("gauntlet/relay/STATUS.md")
    first, _, last = map(json.loads, (scripted.agent / "events").read_text().splitlines())
    assert (first["task"], first["tasks"]["todo"], first["tasks"]["usd_to_finish"]) == ("b", 1, 0.1)
    assert (last["event"], last["tasks"]["done"]) == ("stop", 3)

    scripted.run()
    assert len(scripted.sessions) == 2
    review_text = scripted.read("gauntlet/pull-request.md")
    assert f"| b: b | proved by \\`test -f b.txt\\` | {commits[0][:12]} | 1k tokens, $0.10 |" in review_text


def test_three_short_attempts_park_a_task_and_retry_brings_it_back(scripted):
    short = "usage 1000 0.1; echo $N >> part.txt; submit"
    todo = item("a", verify="cat a.txt") + item("b", "Depends on: a") + item("c")
    plan(scripted, todo, short, short, short, caps={"rounds_without_promotion": 2})
    output = scripted.run(code=8).stdout

    assert states(scripted) == {"a": "parked", "b": "blocked", "c": "done"}
    assert "a.txt: No such file" in scripted.prompt(2) and "notes of attempt 1" in scripted.prompt(2)
    work = tasks(scripted)["a"]["work"]
    assert scripted.show(work, "part.txt").split() == ["1", "2", "3"]
    assert work in output and "its Verify fails" in output and "b (b): it waits for a" in output
    assert not (scripted.root / "part.txt").exists()

    assert "Only a parked or dropped task" in scripted.relay("tasks", "retry", "b", code=2).stderr
    scripted.relay("tasks", "retry", "a", "--note", "Try a smaller file.")
    assert states(scripted) == {"a": "todo", "b": "todo", "c": "done"}
    scripted.run()
    assert "Try a smaller file." in scripted.prompt(5) and scripted.read("part.txt").split() == ["1", "2", "3"]
    assert scripted.read("TODO.md") == todo.replace("[ ]", "[x]")


def test_a_question_parks_a_task_at_once_and_is_no_strike(scripted):
    ask = 'echo draft > draft.txt; relay round submit --needs-user --summary "Which key for $RELAY_TASK?"'
    plan(scripted, "".join(map(item, "abcd")), ask, ask, ask)
    output = scripted.run(code=8).stdout

    assert states(scripted) == {"a": "parked", "b": "parked", "c": "parked", "d": "done"}
    assert "Which key for b?" in output and scripted.show(tasks(scripted)["a"]["work"], "draft.txt") == "draft"


def test_retry_takes_a_title(scripted):
    plan(scripted, "- [ ] T1 Pick a name\n", "relay round submit --needs-user --summary Which").run(code=8)
    scripted.relay("tasks", "retry", "pick a name")
    assert states(scripted) == {"T1": "todo"}


def test_small_tasks_do_not_shorten_the_deadline(scripted):
    plan(scripted, "".join(map(item, "abcd")), session={"deadline_seconds": None}).run()
    assert [line["deadline_ms"] for line in scripted.sessions] == [3_600_000] * 4


def test_a_task_that_defeats_three_sessions_is_parked_but_two_in_a_row_stop_the_run(scripted):
    plan(scripted, "".join(map(item, "abcde")), *["usage 1"] * 3, BUILD, rest="usage 1").run(code=5)
    assert states(scripted) == {"a": "parked", "b": "done", "c": "parked", "d": "parked", "e": "todo"}


def test_a_cli_that_never_starts_parks_nothing(scripted):
    plan(scripted, item("a"), rest="exit 1").run(code=5)
    assert states(scripted) == {"a": "todo"}


def test_a_reviewer_decides_without_the_builders_claims_and_only_a_clear_yes_counts(scripted):
    unclear = [says('{"done": "true"}'), review(True) + "; exit 1"]
    second = scripted.harness | {"env": {"VENDOR": "second"}}
    reviews = [review(False, "It lacks a title."), *unclear, "test -f a.txt && " + review(True)]
    steps = BUILD, "echo title >> a.txt; submit"
    plan(scripted, item("a", "Its criterion.", verify=""), *steps, reviews=reviews, judge={"harness": second})
    scripted.edit_config(checks=["test -f score.txt"])
    scripted.run()

    assert roles(scripted) == ["builder", "reviewer", "builder", *["reviewer"] * 3]
    assert scripted.promoted == [False, True] and "It lacks a title." in scripted.prompt(2)
    prompt, env = scripted.prompt(4, "reviewer"), scripted.environment(4, "reviewer")
    assert "Its criterion." in prompt and "+built\n+title" in prompt and "`test -f score.txt` passes" in prompt
    assert "attempt 2" not in prompt and "[x]" not in prompt
    assert (env["RELAY_TASK"], env["VENDOR"]) == ("a", "second")
    assert tasks(scripted)["a"]["tokens"] == sum(line["tokens"]["total"] for line in scripted.sessions)


def test_already_met_is_checked_like_any_claim(scripted):
    todo = item("met", verify="test -f score.txt") + item("unmet")
    plan(scripted, todo, rest=ALREADY_MET, reviews=[review(True)]).run(code=8)

    assert states(scripted) == {"met": "done", "unmet": "parked"} and roles(scripted).count("reviewer") == 1
    assert scripted.git("show", "--format=", "--name-only") == "TODO.md"
    assert scripted.git("log", "-1", "--format=%s").startswith("Tick off met, already met")


def test_an_untracked_list_is_left_alone_and_edits_count_from_the_next_round(scripted):
    plan(scripted, item("a") + item("b"), f"mark working; await edited; echo x > TODO.md; {BUILD}", tracked=False)
    run = scripted.start("run")
    scripted.marked("working")
    assert states(scripted) == {"a": "running", "b": "todo"} and scripted.status()["tasks"]["running"] == 1
    assert "**Running:** a" in scripted.read("gauntlet/relay/STATUS.md")
    scripted.write({"TODO.md": (edited := item("new") + item("a", verify="test -f a.txt || false"))})
    scripted.release("edited")

    assert run.wait() == 0 and states(scripted) == {"new": "done", "a": "done"}
    assert scripted.read("TODO.md") == edited and len(scripted.sessions) == 2
    assert scripted.git("ls-files").split() == ["a.txt", "new.txt", "score.txt"]


def test_a_done_task_can_be_reopened_and_reaches_a_template_that_knows_no_tasks(scripted):
    scripted.write({"own.md": "Round {{ round }}.\n"})
    plan(scripted, item("a", "Its text."), tracked=False, reviews=[review(True)], prompt_template="own.md").run()
    scripted.relay("tasks", "retry", "a", code=2)
    scripted.relay("tasks", "retry", "a", "--reopen")
    assert states(scripted) == {"a": "todo"}
    scripted.run()
    assert scripted.promoted == [True, True] and states(scripted) == {"a": "done"}
    assert scripted.prompt(2).startswith("Round 2.") and "Its text." in scripted.prompt(2)


def test_a_task_added_to_a_tracked_list_is_ticked_and_a_broken_edit_stops_nothing(scripted):
    added, broken = f"cp $DIR/added $RELAY_ROOT/TODO.md; {BUILD}", f": > $RELAY_ROOT/TODO.md; {BUILD}"
    (scripted.agent / "added").write_text(item("a") + item("b") + item("c"))
    output = plan(scripted, item("a"), added, broken).run().stdout

    assert output.count("it holds no tasks") == 1 and scripted.promoted == [True] * 3
    assert scripted.show(scripted.champion["commit"], "TODO.md").count("[x]") == 3


def test_a_pause_uses_no_attempt_and_its_work_is_carried_on(scripted):
    plan(scripted, item("a"), "echo half > half.txt; hang", f"test -f half.txt && {{ {BUILD}; }}")
    assert scripted.interrupt_at(number=signal.SIGTERM)[0] == 130
    scripted.run()
    assert scripted.promoted == [True] and "earlier attempts" not in scripted.prompt(2)


def test_a_conflict_between_tasks_goes_back_to_that_task_and_uses_no_attempt(scripted):
    step = f"""if [ "$RELAY_ROUND" -le 2 ]; then
      mark "$RELAY_TASK"; await a; await b; echo "$RELAY_TASK" > score.txt
    else
      relay round resume; echo both > score.txt; git add score.txt
    fi; {BUILD}"""
    scripted.commit({"docs/plan/TODO.md": (todo := item("a") + item("b"))})
    plan(scripted, "", rest=step, parallel=2, tasks="docs/plan/TODO.md").run()

    assert scripted.promoted == [True, False, True] and scripted.read("score.txt") == "both\n"
    assert "conflicts with" in scripted.prompt(3) and "earlier attempts" not in scripted.prompt(3)
    assert scripted.read("docs/plan/TODO.md") == todo.replace("[ ]", "[x]")


def test_independent_tasks_run_side_by_side_and_a_dependant_starts_from_both(scripted):
    step = f"""case $RELAY_TASK in
      a) mark a; await b; sed 's/Verify/Check/' TODO.md > edited; mv edited TODO.md;;
      b) mark b; await a; echo mine > TODO.md;;
      c) cat a.txt b.txt > both.txt || exit 1;;
    esac; {BUILD}"""
    todo = "- [ ] a Verify: `test -f a.txt`\n- [ ] b Verify: `test -f b.txt`\n" + item("c", "Depends on: a, b")
    plan(scripted, todo, rest=step, parallel=3).run()

    assert scripted.promoted == [True] * 3 and len(scripted.sessions) == 3
    assert scripted.read("TODO.md") == todo.replace("[ ]", "[x]") and scripted.read("both.txt") == "built\nbuilt\n"
    assert scripted.git("rev-list", "--count", "HEAD") == "5" and not scripted.git("rev-list", "--merges", "HEAD")


def test_at_a_cap_the_way_to_unpark_a_task_names_a_higher_one(scripted):
    plan(scripted, item("a") + item("b"), "usage 1 0.1; relay round submit --needs-user --summary 'Which?'")
    higher = "going on takes a higher cap: `relay run --max-rounds N`"
    assert higher in scripted.run("--max-rounds", 1, "--max-usd", 9, code=None).stdout
    assert higher in scripted.relay("tasks", "retry", "a").stdout
