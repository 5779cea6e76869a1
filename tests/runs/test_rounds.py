"""The loop: what a session is given, what counts as a round, and what the next session hears."""

import json
from pathlib import Path

CONTRACT_FIELDS = {
    *("v", "session", "role", "started_at", "ended_at", "wall_ms", "deadline_ms", "pid", "session_id", "exit_code"),
    *("turns", "hit_max_turns", "tokens", "cost_usd", "spend_basis", "killed", "gate", "round_start", "round_end"),
    *("faults", "warnings", "verdict", "reason", "harness", "model"),
}


def test_the_best_round_is_kept_not_the_last(scripted):
    done = scripted.plan("score 90", "score 70", "test $(cat score.txt) = 70 && score 80").run()

    assert scripted.promoted == [True, True, False]
    champion = scripted.champion
    assert (champion["round"], scripted.show(champion["commit"])) == (2, "70")
    assert champion["tree"] == scripted.git("rev-parse", champion["commit"] + "^{tree}")
    assert scripted.show(scripted.relay_ref("rounds/3")) == "80"
    assert "round cap" in done.stdout and "Champion: round 2" in done.stdout
    status = scripted.status()
    assert (status["state"], status["rounds"], status["sessions"]) == ("stopped", 3, 3)
    assert (status["spend"]["tokens"], status["spend"]["usd"]) == (3000, 0.3)
    assert champion["commit"][:7] in scripted.read("gauntlet/relay/STATUS.md")
    assert scripted.relay("check").stdout.startswith("The record is intact")


def test_each_session_is_fresh_and_leaves_its_files(scripted):
    scripted.plan("score 90; pwd > $DIR/cwd", "score 80").run()

    first, second = scripted.sessions
    assert first.keys() >= CONTRACT_FIELDS
    assert first["session_id"] != second["session_id"]
    assert [(line["round_start"], line["round_end"], line["verdict"]) for line in (first, second)] == [
        (0, 1, "continue"),
        (1, 2, "stop"),
    ]
    assert (first["spend_basis"], first["warnings"], first["deadline_ms"]) == ("reported", [], 3_600_000)
    assert second["deadline_ms"] == 3_600_000
    folder = scripted.root / "gauntlet/relay/sessions/0001"
    assert {path.name for path in folder.iterdir()} == {
        *("prompt.md", "result.json", "boundary.json", "stderr.txt", "stream.jsonl")
    }
    assert (folder / "prompt.md").read_text() == scripted.prompt(1)
    assert f"| {first['pid']} |" in scripted.read("gauntlet/relay/ownership.md")
    assert not Path((scripted.agent / "cwd").read_text()).is_relative_to(scripted.root)
    given = scripted.environment(2)
    assert [given[f"RELAY_{name}"] for name in ("ROLE", "SESSION", "ROUND", "ROOT")] == [
        *("builder", "2", "2", str(scripted.root))
    ]
    opening = [line.split(":")[0] for line in scripted.prompt(2).splitlines()[:4]]
    assert opening == ["Session", "Started", "Deadline", "Ledger lines at start"]


def test_claims_of_success_are_empty_sessions_and_three_stop_the_run(scripted):
    scripted.plan(
        *["usage 5; result 'All done. COMPLETE. rate limit 429'"] * 3, "usage 5", "score 90", caps={"rounds": 1}
    )

    assert "three sessions in a row" in scripted.run(code=5).stdout
    assert [line["failure"] for line in scripted.sessions] == [None] * 3
    assert (scripted.ledger("round"), scripted.sessions[-1]["verdict"]) == ([], "stop")

    scripted.run()  # A new run counts afresh.
    assert scripted.promoted == [True]


def test_a_losing_round_restarts_the_count_of_empty_sessions(scripted):
    scripted.plan(":", ":", "score 500", ":", ":", "score 90", caps={"rounds": 2}).run()
    assert scripted.promoted == [False, True]


def test_an_unchanged_tree_is_refused_and_no_change_is_an_empty_session(scripted):
    refuse = "submit 2> $DIR/refusal; echo $? > $DIR/code"
    decline = "relay round submit --no-change --summary 'nothing left to try'"
    scripted.plan(refuse, decline, decline).run(code=5)

    assert (scripted.agent / "code").read_text() == "2\n"
    assert "--no-change" in (scripted.agent / "refusal").read_text()
    assert "nothing left to try" in scripted.prompt(3)
    assert scripted.status()["rounds"] == 0


def test_the_disk_decides_not_the_exit_code(scripted):
    scripted.plan("score 90; exit 1").run()
    assert (scripted.promoted, scripted.sessions[0]["exit_code"]) == ([True], 1)


def test_of_two_submits_the_last_is_judged(scripted):
    scripted.plan("score 50; score 90; submit").run()

    assert [line["round"] for line in scripted.ledger("round")] == [1, 1]
    assert [verdict["score"] for verdict in scripted.ledger("verdict")] == [90]
    assert "two rounds" in scripted.warnings()


def test_two_small_gains_pass_the_margin_together(scripted):
    scripted.commit({"a.txt": "500\n", "b.txt": "500\n"})
    judge = {"command": "echo $(( $(cat a.txt) + $(cat b.txt) ))", "margin": 0.01}
    scripted.plan("echo 494 > a.txt; submit", "relay round resume; echo 494 > b.txt; submit", judge=judge).run()

    assert scripted.promoted == [False, True]
    assert "short of the margin" in scripted.prompt(2) and "brings back round 1" in scripted.prompt(2)
    assert scripted.ledger("verdict")[1]["score"] == 988


def test_resume_carries_old_work_onto_a_newer_champion(scripted):
    scripted.plan("echo kept > extra.txt; submit", "score 90", "relay round resume 1; score 80").run()
    assert scripted.show(scripted.champion["commit"], "extra.txt") == "kept"


def test_unsubmitted_work_is_saved_named_and_resumable(scripted):
    leave = "echo 60 > score.txt; git commit -qam mine; echo new > new.txt; touch .git/index.lock"
    carry_on = "test ! -e new.txt && test $(cat score.txt) = 100 && relay round resume && submit"
    scripted.plan(leave, carry_on, caps={"rounds": 1}).run()

    saved = scripted.relay_ref("unsubmitted/1")
    assert saved in scripted.warnings() and saved in scripted.prompt(2)
    assert scripted.show(scripted.champion["commit"], "new.txt") == "new"


def test_the_worktree_is_reset_but_ignored_files_stay(scripted):
    scripted.commit({".gitignore": "cache/\n"})
    litter = "mkdir cache __pycache__; touch cache/kept __pycache__/x.pyc; score 500; touch stray"
    scripted.plan(litter, "test -e cache/kept && test ! -e stray && score 90").run()

    assert scripted.promoted == [False, True]
    assert scripted.git("ls-tree", "-r", "--name-only", scripted.champion["commit"]).split() == [
        ".gitignore",
        "score.txt",
    ]


def test_a_wrecked_worktree_is_made_again(scripted):
    scripted.plan("rm -rf .git", "echo junk > .git/HEAD", "score 90", caps={"rounds": 1}).run()
    assert scripted.promoted == [True]


def test_the_handover_says_what_lost_and_why_and_stays_short(scripted):
    wordy = (
        'usage 1; echo 5$N$N > score.txt; relay round submit --summary "idea $N $(seq 900)" --handover "$(seq 9000)"'
    )
    scripted.plan("score 90", rest=wordy, caps={"rounds": 9, "rounds_without_promotion": None}).run()

    handover = scripted.read("gauntlet/HANDOVER.md")
    assert "Round 1, commit" in handover and "Round 9 lost: idea 9" in handover and "worse" in handover
    assert "idea 2" not in handover and len(handover) < 6000
    assert "notes of attempt 1" in scripted.prompt(2)


def test_a_round_without_notes_leaves_a_stale_handover(scripted):
    scripted.plan("echo 90 > score.txt; relay round submit --summary quiet").run()
    assert "stale" in scripted.warnings()


def test_a_long_brief_with_shell_and_template_characters_arrives_whole(scripted):
    brief = "$(touch pwned) `id` {{ 7*7 }} {% raw %} 'x' \"y\" \\n é <!-- kept -->\n" * 4000
    scripted.plan("score 90").write({"gauntlet/brief.md": brief})
    scripted.run()
    assert brief.strip() in scripted.prompt(1)


def test_the_prompt_template_can_be_overridden(scripted):
    scripted.plan("score 90", prompt_template="mine.j2").write({"mine.j2": "{{ nonsense }}"})
    refusal = scripted.run(code=None)
    assert refusal.returncode in (2, 3) and "mine.j2" in refusal.output and not scripted.sessions

    scripted.write({"mine.j2": "Round {{ round }}: {{ brief }}"})
    scripted.run()
    assert scripted.prompt(1) == "Round 1: Lower the number in score.txt."


def test_a_note_reaches_the_next_round_exactly_once(scripted):
    scripted.plan(
        "cd $RELAY_ROOT; relay note 'try $(the) cache'; cd -; score 90", "error transient", "score 80", "score 70"
    )
    scripted.run("--max-rounds", 3)
    # The second session was refused by the service, so nobody read its prompt.
    assert [scripted.prompt(number).count("try $(the) cache") for number in (1, 2, 3, 4)] == [0, 1, 1, 0]


def test_nothing_can_ask_a_person(scripted):
    asks = "read line </dev/tty || read line || echo unanswered"
    scripted.plan(f"({asks}) > $DIR/answer; score 90", checks=[f'test "$({asks})" = unanswered'])
    scripted.relay("run", stdin="typed\n" * 10)

    assert (scripted.agent / "answer").read_text() == "unanswered\n"
    assert scripted.ledger("verdict")[0]["passed"] == 1
    assert scripted.environment(1)["GIT_TERMINAL_PROMPT"] == "0"


def test_no_secret_reaches_the_record_or_a_preview(scripted):
    leak = 'env; env >&2; echo 500 > score.txt; relay round submit --summary "$MY_API_KEY" --handover "$MY_TOKEN"'
    scripted.plan(leak, harness={"env": {"MY_TOKEN": "configured-secret", "ODD": "unnamed-secret"}})
    env = {"MY_API_KEY": "inherited-secret"}
    preview = scripted.run("--dry-run", env=env).output
    shown = scripted.run(env=env).output

    stored = [path.read_text() for path in (scripted.root / "gauntlet").rglob("*") if path.is_file()]
    assert not [text for text in (preview, shown, *stored) if "configured-secret" in text or "inherited-secret" in text]
    assert "unnamed-secret" not in preview and "MY_TOKEN" in preview


def test_escape_codes_from_a_model_do_not_reach_the_terminal(scripted):
    step = "echo 90 > score.txt; relay round submit --summary \"$(printf 'a\\033[2J|b\\033]0;x\\007')\""
    assert "\x1b" not in scripted.plan(step).run().output
    assert scripted.ledger("round")[0]["summary"] == "a|b"


def test_round_commands_outside_a_session_are_refused(scripted):
    scripted.plan("score 90; pwd > $DIR/cwd").run()
    for folder in (scripted.root, (scripted.agent / "cwd").read_text().strip()):
        assert "inside a session" in scripted.relay("round", "submit", "--summary", "x", code=2, cwd=folder).stderr


def test_a_dry_run_prints_the_spawn_and_writes_nothing(scripted, tmp_path):
    scripted.plan("score 90", "score 80", session={"deadline_seconds": 120}).run("--once")
    everything = lambda: sorted([*tmp_path.rglob("*"), *Path.home().rglob("*")])  # noqa: E731
    before = everything()
    shown = scripted.run("--dry-run", "--max-tokens", "5M").stdout

    assert everything() == before
    for expected in (" ".join(scripted.harness["command"]), "RELAY_ROUND=2", "120 seconds", "5M tokens", "worktree"):
        assert expected in shown
    scripted.run()
    assert scripted.prompt(2).split("\n", 3)[3] in shown


def test_a_dry_run_of_a_new_goal_writes_nothing(project):
    assert "Make it quick" in project.relay("run", "Make it quick", "--dry-run", "--harness", "claude").stdout
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_once_runs_one_session_and_says_how_it_fitted(scripted):
    scripted.plan("score 90; result ok 7", "score 80", caps={"rounds": 20, "tokens": "5k"})
    shown = scripted.run("--once").stdout

    assert scripted.promoted == [True]
    assert "7 of 200 turns" in shown and "fitted the deadline" in shown and "about 4 more rounds" in shown
    assert (scripted.git("branch", "--show-current"), scripted.read("score.txt")) == ("main", "100\n")


def test_commands_work_from_a_subfolder_and_uncommitted_work_is_named(scripted):
    scripted.plan("test ! -e deep && score 90").write({"deep/er/draft.txt": "mine"})
    shown = scripted.relay("run", cwd=scripted.root / "deep/er").stdout
    assert "not part of round 0" in shown and scripted.promoted == [True]
    assert json.loads(scripted.relay("status", "--json", cwd=scripted.root / "deep").stdout)["rounds"] == 1


def test_files_in_a_scaffolded_repository_and_edits_behind_a_flag_are_submitted(scripted):
    nested = "git init -q a; touch a/f; git -C a add f; git -C a commit -qm x; git add a; git init -q b; touch b/g"
    scripted.plan(f"{nested}; git update-index --skip-worktree score.txt; score 90").run()
    assert scripted.git("ls-tree", "-r", "--name-only", "HEAD").split() == ["a/f", "b/g", "score.txt"]
    assert scripted.promoted == [True]


def test_no_change_cannot_pretend_to_withdraw_a_round(scripted):
    scripted.plan("score 90; submit --no-change 2> $DIR/refusal").run()
    assert "already submitted" in (scripted.agent / "refusal").read_text()


def test_a_note_outlasts_a_cli_that_failed_to_start(scripted):
    scripted.plan("exit 1", "score 90", caps={"rounds": 1}).relay("note", "mind the gap")
    scripted.run()
    assert "mind the gap" in scripted.prompt(2)


def test_a_ref_lock_left_by_power_loss_is_cleared(scripted):
    scripted.plan("score 90", "score 80").run("--once")
    scripted.write({f".git/{scripted.relay_ref('champion')}.lock": ""})
    scripted.run()
    assert scripted.promoted == [True, True]
