"""No single run of a Verify command decides a task."""

from tests.backlog import BUILD, item, plan, roles, states


def failing_on(scripted, name, *numbers):
    """A command that fails on these of its runs, counted from 1."""
    tally = scripted.agent / f"{name}.runs"
    return f"echo >> {tally} && ! grep -c '' {tally} | grep -qxE '{'|'.join(map(str, numbers))}'"


def test_one_failure_costs_a_finished_task_no_attempt(scripted):
    verify = f"test -f a.txt && {failing_on(scripted, 'a', 1)}"
    output = plan(scripted, item("a", verify=verify)).run().stdout
    assert scripted.promoted == [True] and roles(scripted) == ["builder"] and "flaked" in output


def test_a_lucky_pass_on_the_challenger_proves_nothing(scripted):
    verify = f"test -f a.txt && {failing_on(scripted, 'a', 2, 3)}"
    plan(scripted, item("a", verify=verify), caps={"rounds": 1}).run()
    assert scripted.promoted == [False] and "its Verify fails" in scripted.reasons[0]


def test_an_unlucky_failure_on_the_champion_leaves_it_to_the_reviewer(scripted):
    verify = f"test -f a.txt || {{ {failing_on(scripted, 'a', 1)}; }}"
    plan(scripted, item("a", verify=verify), caps={"rounds": 1}).run()
    assert states(scripted) == {"a": "todo"} and "It passed before the change too" in scripted.prompt(1, "reviewer")


def test_one_failure_of_an_earlier_tasks_command_loses_no_round(scripted):
    verify = f"test -f a.txt && {{ ! test -f b.txt || {{ {failing_on(scripted, 'a', 1)}; }}; }}"
    plan(scripted, item("a", verify=verify) + item("b")).run()
    assert scripted.promoted == [True, True]


def test_a_rerun_cannot_pass_on_what_the_first_run_left(scripted):
    verify = "test -f left-behind || { touch left-behind; false; }"
    plan(scripted, item("a", verify=verify), BUILD, caps={"rounds": 1}).run()
    assert scripted.promoted == [False] and "its Verify fails" in scripted.reasons[0]
