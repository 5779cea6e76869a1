"""The project in which each page of the guide is run, and what its scripted agent does there."""

import json
import shlex
import sys

from tests.backlog import says
from tests.support import REPOSITORY

WORDS = """\
def unique(words):
    seen = []
    for word in words:
        if not any(word == other for other in seen):
            seen.append(word)
    return seen


def longest(words):
    best = ""
    for word in words:
        if len(word) > len(best):
            best = word
    return best
"""
# It counts steps and reads no clock, so that a busy machine gets the same verdicts.
BENCH = """\
from words import longest, unique

steps = []


class Word(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        steps.append("compare")
        return str.__eq__(self, other)

    def __len__(self):
        steps.append("measure")
        return str.__len__(self)


text = [Word(number % 40) for number in range(400)]
unique(text), longest(text)
print(len(steps))
"""
TEST = """\
from words import unique


def test_order():
    assert unique(["b", "a", "b"]) == ["b", "a"]
"""
TODO = """\
- [ ] Count the words
  Verify: `sh count.sh README.md | grep 2`
- [ ] Publish the package
- [ ] Count a whole folder
  Depends on: Count the words
  Verify: `sh count-all.sh . | grep "[1-9]"`
"""
PLAN = "- [ ] Count one file\n  Verify: `sh count.sh /dev/null | grep 0`\n"


def _round(edit, summary, *flags):
    return f"usage 1000 0.1; {edit}; relay round submit --handover Done. --summary {shlex.join([summary, *flags])}"


def _write(name, text):
    return f"printf %s {shlex.quote(text)} > {name}"


def _python_agent(project, team, *arguments):
    program = [sys.executable, str(REPOSITORY / f"tests/teams/{team}/agent.py"), str(project.agent), *arguments]
    _configure(project, harness={"name": "command", "command": program})


def _configure(project, **config):
    project.write({"relay.json": json.dumps({"version": 1, "harness": project.harness, **config})})


def faster(project):
    project.commit(
        {"words.py": WORDS, "bench.py": BENCH, "tests/test_words.py": TEST, "pytest.ini": "[pytest]\npythonpath = .\n"}
    )
    unique = "def unique(words):\n    return list(dict.fromkeys(words))\n\n\n"
    longest = WORDS[WORDS.index("def longest") :]
    project.steps(
        "builder",
        _round(_write("words.py", unique + longest), "Find repeats with a dict"),
        _round("sed -i.old s/400/40/ bench.py; rm bench.py.old", "Use a shorter text"),
        _round(
            _write("words.py", unique + "def longest(words):\n    return max(words, key=len)\n"),
            "Let max() find the longest",
            "--caveat=longest([]) now raises ValueError.",
        ),
    )


def backlog(project):
    project.commit({"README.md": "Counts words.\n", "TODO.md": TODO})
    count = _round(_write("count.sh", 'wc -w "$1"\n'), "Add count.sh")
    count_all = _round(_write("count-all.sh", 'cat "$1"/*.md | wc -w\n'), "Add count-all.sh")
    ask = _round(":", "Under which name?", "--needs-user")
    project.steps("builder", rest=f"case $RELAY_TASK in publish*) {ask};; *folder) {count_all};; *) {count};; esac")


def builders(project):
    project.commit(
        {"TODO.md": "".join(f"- [ ] Add {name}\n  Verify: `test -f add-{name}`\n" for name in ("csv", "xml"))}
    )
    project.steps("builder", rest='usage 1000 0.1; echo built > "$RELAY_TASK"; submit')
    project.relay("init", "--tasks", "TODO.md", *flags_for(project))


def new(project):
    _configure(project, detect=True, judge={"acceptance": 3})
    project.steps("planner", says(PLAN))
    project.steps(
        "builder",
        _round(_write("count.sh", 'wc -w "$1"\n'), "Add count.sh"),
        _round(_write("count.sh", 'wc -w "${1:--}"\n'), "Read standard input too"),
    )
    finding = {"title": "Count piped text", "text": "It fails with no file.", "verify": "echo a | sh count.sh | grep 1"}
    project.steps("tester", *(says(json.dumps({"done": not found, "tasks": found})) for found in ([finding], [])))


def panel(project):
    project.commit({"index.html": "<h1>Honey</h1>\n"})
    project.steps("builder", _round("echo '<p>$9 a jar</p>' >> index.html", "Show the price"))
    project.steps(
        "judge", rest="if grep -q jar A/index.html; then side=A; else side=B; fi; vote $side 'No way to buy.'"
    )


def unattended(project):
    project.plan(rest="hang", caps={"rounds": 20})


def pair(project):
    steps = [{"say": "REJECT"}, {"write": {"export.py": ""}, "say": "COMPLETED"}, {"say": "APPROVE"}]
    (project.agent / "steps.json").write_text(json.dumps(steps))
    _python_agent(project, "pair")


def chain(project):
    _python_agent(project, "chain", "{}")


def flags_for(project):
    """What `relay init` needs in order to take the scripted agent for a coding CLI."""
    return ["--command", shlex.join(project.harness["command"])]


# A page after a plus goes on in the project of the one before it.
SAMPLES = {
    "faster.md+review.md": faster,
    "list.md": backlog,
    "new.md": new,
    "panel.md": panel,
    "unattended.md": unattended,
    "builders.md": builders,
    "pair.md": pair,
    "chain.md": chain,
}
