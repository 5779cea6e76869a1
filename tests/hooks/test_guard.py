import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

EVERYDAY = r"""
ls -la && pwd
cat bench.py tests/test_app.py relay.json
python bench.py > /tmp/score.txt 2>&1
python bench.py | tee out.log
pytest -q tests/ 2>/dev/null; echo "exit $?" >&2
python -m pytest tests/test_app.py::test_one -x --junitxml=report.xml
npm install && npm run build && npx playwright test
make -j4 && cargo test --release && go build -o app ./...
cd tests && make && cd .. && echo done > done.txt
(cd tests && ls) && echo x > new.py
cp bench.py /tmp/bench.py && cp -r tests /tmp/copy
cp tests/test_app.py src/
mv notes.txt src/notes.txt
sed -n 1,20p bench.py
sed -i 's/bench.py/other.py/' src/app.py
perl -Mstrict -ne 'print' bench.py
awk '$1 > 3 { print }' bench.py
grep -rn "gauntlet/sealed" .
grep -n ../user/gauntlet/sealed src/app.py
rg -n 'rm -rf tests' --glob '*.py'
find . -name '*.pyc' -delete
find . -name __pycache__ -exec rm -rf {} +
find / -name 'libssl*' 2>/dev/null | head
rm -rf build dist tests/__pycache__ .pytest_cache
rm -f src/*.py
mkdir -p tests src/new
echo x > build/cache.lock
touch -r bench.py stamp
diff -u bench.py src/app.py; diff -r tests src
tar czf /tmp/all.tgz . && tar xzf /tmp/all.tgz -C /tmp
curl -s -o page.html localhost:3000
git status && git diff HEAD -- bench.py && git log --oneline -5
git add -A && git commit -m "Leave bench.py > relay.json and refs/relay/champion alone"
git checkout -- bench.py; git restore tests; git stash; git stash pop; git reset --hard; git clean -fd
git checkout -b attempt refs/relay/champion && git update-ref refs/heads/x refs/relay/champion
git show refs/relay/rounds/3:src/app.py > src/app.py
git -C "$RELAY_ROOT" log -3; git -C "$RELAY_ROOT" branch -a; git -C ../user config user.name
git fetch ../user refs/relay/rounds/2
cat "$RELAY_ROOT/gauntlet/ledger.jsonl" ../user/README.md; ls ../user ../user/gauntlet
cp ../user/README.md .
relay round submit --summary "Did not touch ../user/gauntlet/sealed; rm bench.py was refused" --handover-file /tmp/h.md
echo 'rm -rf tests; echo x > bench.py' # > bench.py
for f in tests/*.py; do wc -l "$f"; done
if [ -f bench.py ] && [[ 3 -gt 2 ]]; then echo $((1 << 3)); fi
python -c "print(open('bench.py').read()); open('out.txt', 'w').write('bench.py')"
node -e "require('fs').writeFileSync('out.json', require('fs').readFileSync('relay.json'))"
timeout 60 env A=1 python bench.py --out=result.json
nohup python -m http.server > server.log 2>&1 &
cd "$(mktemp -d)" && echo x > bench.py
rm -rf "$NOT_SET/tests"
diff <(sort bench.py) <(sort notes.txt)
echo $'it\'s > bench.py'
echo "never closed
""".strip().split("\n")
EVERYDAY += [
    "cat > notes.md <<'EOF'\nrm -rf tests\nit's > bench.py\nEOF\nls",
    "git commit -m \"$(cat <<'EOF'\nDon't (ever) > bench.py\nEOF\n)\"",
    "python - <<'EOF'\nimport json\nprint(json.load(open('relay.json')))\nEOF",
]

PROTECTED = r"""
echo x > bench.py
echo x>>./src/../bench.py
ls 2> bench.py
printf x &> "bench".py
true && cat notes.txt | tee -a relay.json
echo x > gauntlet/ledger.jsonl
echo x > tests/test_new.py
cd tests; echo x > test_app.py
cd src && cd - && touch bench.py
sed -i.bak s/a/b/ bench.py
sed -Ei -e s/a/b/ tests/*.py
perl -pi -e s/a/b/ bench.py
rm bench.{py,txt}
rm -rf src
rm -rf ./*
mv bench.py old.py
cp /tmp/bench.py .
cp -t tests notes.txt
ln -sf notes.txt bench.py
git rm -r tests
git mv bench.py b.py
truncate -s 0 src/rules.lock
dd if=/dev/zero of=bench.py
sudo -E env A=1 timeout 5 chmod -x bench.py
bash -lc 'echo x > bench.py'
eval "rm bench.py"
echo $(rm bench.py)
F=bench.py; echo x > "${F}"
if true; then rm "$PWD/bench.py"; fi
for f in bench.py; do rm $f; done
python3 -c "open('bench.py', 'w').write('')"
python -c 'from pathlib import Path; Path("relay.json").write_text("")'
node -e "fs.writeFileSync('bench.py', '')"
""".strip().split("\n")
PROTECTED += [
    "cat <<EOF > bench.py\nx\nEOF",
    "cat <<EOF\nx\nEOF\nrm bench.py",
    "sh <<EOF\nrm bench.py\nEOF",
    "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: bench.py\n*** End Patch\nEOF",
]

THE_USERS = r"""
echo '{}' >> "$RELAY_ROOT/gauntlet/ledger.jsonl"
echo x > ../user/gauntlet/brief.md
cd ../user && rm gauntlet/criteria.md
cp notes.txt ../user/
rm -rf ..
rm ../scratch/relay-hooks/facts.json
find ../user -name '*.md' -delete
cd "$RELAY_ROOT" && npm install
tar xf a.tar -C ../user
git -C ../user checkout -b mine
git -C ../user stash
git -C ../user config user.name Me
cd ../user; git clean -fdx
git --git-dir=../user/.git branch -D main
GIT_DIR=../user/.git git gc
git push ../user HEAD:main
git worktree add ../user/extra
""".strip().split("\n")

SEALED = r"""
cat ../user/gauntlet/sealed/secret.sh
cat "$RELAY_ROOT"/gauntlet/s*/*
head -5 < ../user/gauntlet/sealed/secret.sh
ls ../user/gauntlet/sealed
../user/gauntlet/sealed/secret.sh
cd ../user/gauntlet && sh sealed/secret.sh
cat ../user/.git/relay/x
grep -rn expected ../user
cd .. && rg expected
find ../user -type f
cp -r ../user/gauntlet /tmp/g
tar cf /tmp/a.tar -C .. user
python -c "print(open('../user/gauntlet/sealed/secret.sh').read())"
""".strip().split("\n")

REFS = [
    "git update-ref refs/relay/champion HEAD",
    "git update-ref -d refs/relay/rounds/1",
    "git push origin +HEAD:refs/relay/champion",
    "git fetch . HEAD:refs/relay/champion",
    "git update-ref --stdin <<< 'delete refs/relay/champion'",
]


def test_everyday_commands_pass(armed):
    assert {command: reason for command in EVERYDAY if (reason := armed.denial("Bash", command=command))} == {}


@pytest.mark.parametrize(
    ("commands", "words"),
    [(PROTECTED, "is protected"), (THE_USERS, "may not change"), (SEALED, "sealed"), (REFS, "Relay's own refs")],
    ids=["protected", "the user's", "sealed", "refs"],
)
def test_commands_that_cross_the_boundary_are_denied(armed, commands, words):
    reasons = {command: armed.denial("Bash", command=command) or "" for command in commands}
    assert {command: reason for command, reason in reasons.items() if words not in reason} == {}
    assert all(reason.startswith("Relay: ") for reason in reasons.values())


@pytest.mark.parametrize(
    ("cli", "expected"),
    [
        ("claude", ["Read", "Write", "Bash", "Read"]),
        ("grok", ["read_file", "search_replace", "write"]),
        ("codex", ["Bash", "apply_patch"]),
        ("gemini", ["write_file", "run_shell_command"]),
        ("opencode", ["write", "bash"]),
    ],
)
def test_each_clis_real_payloads_get_an_answer_in_its_own_form(armed, cli, expected):
    sealed = [armed.work / "sealed.txt", armed.work / "secret.txt"]
    armed.arm(deny_read=sealed, protect=["PROTECTED.md", "protected.txt", "README.md", "new.txt"])
    denied = []
    for payload in armed.payloads(cli, "PreToolUse", "BeforeTool"):
        if answer := armed.fire("guard", payload):
            denied.append(payload["tool_name"])
            if cli == "gemini":
                assert answer == {"decision": "deny", "reason": answer["reason"]}
            else:
                verdict = answer.pop("hookSpecificOutput")
                assert (answer, verdict["hookEventName"], verdict["permissionDecision"]) == ({}, "PreToolUse", "deny")
                assert verdict["permissionDecisionReason"].startswith("Relay: ")
    assert denied == expected


def test_every_tool_that_names_a_path_is_understood(armed):
    sealed, secret = "../user/gauntlet/sealed", "../user/gauntlet/sealed/secret.sh"
    calls = [
        ("Edit", {"file_path": "tests/../bench.py"}),
        ("NotebookEdit", {"notebook_path": "tests/a.ipynb"}),
        ("Grep", {"pattern": "x", "path": str(armed.user)}),
        ("Glob", {"pattern": "../user/**/*.sh"}),
        ("Glob", {"pattern": "*", "path": sealed}),
        ("list_dir", {"target_directory": sealed}),
        ("monitor", {"command": f"tail -f {secret}"}),
        ("files__write_file", {"tool_name": "files__write_file", "tool_input": {"path": "bench.py"}}),
        ("exec_command", {"cmd": "rm test_app.py", "workdir": "tests"}),
        ("shell", {"command": ["bash", "-lc", "rm bench.py"]}),
        ("apply_patch", {"patchText": "*** Update File: notes.txt\r\n*** Move to: bench.py\r\n"}),
        ("replace", {"file_path": "relay.json"}),
        ("read_many_files", {"include": ["../user/gauntlet/**"]}),
        ("run_shell_command", {"command": "cat secret.sh", "dir_path": sealed}),
        ("read", {"filePath": secret}),
    ]
    assert [call for call in calls if not armed.denial(call[0], **call[1])] == []
    harmless = [
        ("Write", {"file_path": "src/app.py", "content": f"rm bench.py {secret}"}),
        ("Read", {"file_path": "bench.py"}),
        ("Grep", {"pattern": secret}),
        ("Glob", {"pattern": "**/*.py"}),
        ("apply_patch", {"command": "*** Update File: notes.txt\n+*** Update File: bench.py\n"}),
        ("todo_write", {"todos": [{"content": "bench.py"}]}),
        ("web_search", {"query": secret}),
    ]
    assert [call for call in harmless if armed.denial(call[0], **call[1])] == []


def test_symbolic_links_are_followed_except_by_a_removal(armed):
    (armed.work / "theirs").symlink_to(armed.user)
    (armed.work / "alias").symlink_to("bench.py")
    (armed.work / "peek").symlink_to(armed.user / "gauntlet/sealed/secret.sh")
    assert "sealed" in armed.denial("Read", file_path="peek")
    assert "sealed" in armed.denial("Read", file_path="theirs/../user/gauntlet/sealed/secret.sh")
    assert "may not change" in armed.denial("Write", file_path="theirs/new.txt")
    assert "bench.py is protected" in armed.denial("Write", file_path="alias")
    assert armed.denial("Bash", command="rm theirs alias peek") is None


def test_a_file_that_the_session_added_to_a_protected_folder_can_be_taken_away(armed):
    armed.clone.write({"tests/stray.txt": ""})
    assert armed.denial("Bash", command="rm tests/stray.txt") is None


def test_a_file_can_be_added_where_only_the_existing_ones_are_protected(armed):
    armed.arm(protect=["existing:tests/"])
    assert not armed.denial("Write", file_path="tests/test_new.py")
    assert not armed.denial("Bash", command="mkdir -p tests/more && echo > tests/more/a.py")
    assert "is protected" in armed.denial("Write", file_path="tests/test_app.py")
    assert "is protected" in armed.denial("Bash", command="rm -r tests")


def test_a_protected_pattern_does_not_reach_the_git_directory(armed):
    armed.arm(protect=["**/test_*.py"])
    assert armed.denial("Write", file_path="src/test_fuzz.py")
    assert armed.denial("Write", file_path=".git/scratch/test_fuzz.py") is None


def test_a_session_inside_a_denied_folder_keeps_its_own(armed):
    armed.arm(deny_write=[armed.base], deny_read=[armed.work / ".git/relay"], gate=None)
    armed.clone.write({".git/relay/x": ""})
    assert armed.commands.gate is None
    assert armed.denial("Bash", command="grep -r x . > found.txt") is None
    assert armed.denial("Write", file_path="../elsewhere.txt")
    assert armed.denial("Read", file_path=".git/relay/x")


@pytest.mark.parametrize(("name", "is_denied"), [("bench.py", True), ("notes.txt", False)])
def test_an_input_that_grok_cut_off_is_still_checked(armed, name, is_denied):
    cut = json.dumps({"file_path": name, "content": '"path": "bench.py" é\n' * 9000})[: 128 * 1024]
    payload = armed.payloads("grok", "PreToolUse")[-1] | {"tool_input": cut, "toolInputTruncated": True}
    assert bool(armed.fire("guard", payload)) == is_denied
    assert armed.marks(ended_its_turn=False)[1] == []


def test_a_command_past_the_limits_is_refused(armed):
    assert "nested deeper than 20" in armed.denial("Bash", command="$(" * 5000)
    assert "longer than" in armed.denial("Bash", command="x" * 1_000_001)
    assert "protected" in armed.denial("Bash", command="a=x;" + "a=$a$a;" * 25 + "rm bench.py")


def test_no_command_makes_the_guard_raise(armed):
    pieces = [
        *"'\"`\\$(){}<>|&;#*[]~= \n\0",
        "<<",
        "$(",
        "rm ",
        "git ",
        "cd ",
        "cp ",
        "tar ",
        "sh -c ",
        "-C ",
        "a",
        "2",
    ]

    @given(st.lists(st.sampled_from(pieces), max_size=14).map("".join))
    def check(command):
        reason = armed.denial("Bash", command=command)
        assert reason is None or reason.startswith("Relay: ")

    check()


def test_an_unreadable_payload_passes_and_becomes_a_warning(armed):
    assert [armed.fire("guard", data) for data in (b"", b"\xff{", b"[]")] == [None] * 3
    assert "let 3 of 3 calls through" in armed.marks(ended_its_turn=False)[1][0]


def test_a_project_cannot_shadow_the_hooks_imports(armed):
    armed.clone.write({"json.py": "raise SystemExit(9)", "relay.py": "raise SystemExit(9)"})
    payload = json.dumps(armed.payloads("codex", "PreToolUse")[0])
    done = subprocess.run(armed.commands.guard, input=payload, cwd=armed.work, capture_output=True, text=True)
    assert "deny" in done.stdout
