"""judge.constraints, in whole runs."""

MEMORY = {"name": "memory", "command": "cat memory.txt", "tolerance": 0.02, "pattern": "^([0-9.]+)"}


def test_a_better_score_loses_when_a_constraint_creeps_past_its_tolerance(scripted):
    scripted.commit({"memory.txt": "1000 kB\n"})
    steps = ["echo 1.015 MB > memory.txt; score 90", "echo 1030 kB > memory.txt; score 80"]
    scripted.plan(*steps, judge={"command": "cat score.txt", "constraints": [MEMORY]}).run("--once")
    scripted.run()

    assert scripted.promoted == [True, False] and scripted.ledger("verdict")[1]["score"] == 80
    assert "memory is 1030 kB against 1000 kB" in scripted.reasons[1]
    assert (
        "`cat memory.txt` prints (the last match of `^([0-9.]+)`), is higher than the best champion's by more than 2%"
        in scripted.prompt(1)
    )


def test_a_hidden_constraint_reads_the_sealed_folder_and_tells_the_builder_nothing(scripted):
    command = 'echo hush; test "$RELAY_SEED" && echo $(($(cat "$RELAY_SEALED/base") + $(cat score.txt)))'
    hidden = {"name": "hush-name", "command": command, "better": "higher", "hidden": True, "improve": True}
    scripted.plan(
        "touch idle; score 100 --promote", "score 110 --promote", judge={"mode": "session", "constraints": [hidden]}
    )
    scripted.write({"gauntlet/sealed/base": "777000\n"})
    shown = scripted.run().output

    assert scripted.promoted == [False, True] and scripted.reasons[0].startswith("it fails a hidden constraint")
    readable = [path for path in (scripted.root / "gauntlet").rglob("*") if path.is_file() and path.name != "base"]
    texts = [shown, *(path.read_text() for path in (*readable, *scripted.agent.glob("*.prompt")))]
    assert not [text for text in texts if "hush" in text or "777110" in text or "777100" in text]
    assert "nothing executable" not in shown
    assert "hush-name 777100 777110" in " ".join(scripted.relay("show", 2).stdout.split())
    assert "hush" not in scripted.relay("show", 2, env={"RELAY_ROLE": "builder"}).stdout


def test_a_constraint_that_could_not_be_settled_says_so(scripted):
    count = scripted.agent / "count"
    wild = {"name": "wild", "command": f"echo >> {count}; echo $(( $(wc -l < {count}) * 37 % 50 + 50 ))"}
    scripted.plan("score 90", judge={"command": "cat score.txt", "max_repeats": 3, "constraints": [wild]}).run()
    [verdict] = scripted.ledger("verdict")
    assert verdict["constraints"][0]["outcome"] == "unsettled" and "settle a constraint: wild" in verdict["warnings"][0]
    assert "not settled" in scripted.read("gauntlet/pull-request.md")
