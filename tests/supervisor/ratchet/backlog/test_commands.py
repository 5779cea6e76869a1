"""Every line of every Verify counts, in a real shell."""

import json
import subprocess
import textwrap

import pytest

from relay.supervisor.ratchet.backlog import parse_list


def passes(text, name="TODO.md"):
    command = parse_list(text.encode(), name).tasks[0].verify
    return subprocess.run(["sh", "-c", command], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("beside", ["", "Verify: `true # fine`\n"])
@pytest.mark.parametrize(
    ("block", "holds"),
    [
        ("false\ntrue", False),
        ("false && true\ntrue", False),
        ("true &&\n  false && true\ntrue", False),
        ("! true\ntrue", False),
        ("! false # it's fine\ntrue && true", True),
        ("cd / && x=1\ntest $x$PWD = 1/", True),
        ("if false && true\nthen false\nfi", True),
        ("for n in 1 2; do\n  [ $n = 1 ] && continue\n  true\ndone", True),
        ("x='a && b\nc'\ntest ${#x} = 8", True),
        ("true && awk 'END { exit NR != 2 }' <<EOF\na && b\nit's\nEOF\ntrue", True),
    ],
)
def test_a_block_holds_only_if_each_line_does(block, holds, beside):
    assert passes("- [ ] a\n" + textwrap.indent(f"Verify:\n```sh\n{block}\n```\n{beside}", "  ")) == holds


def test_so_do_the_lines_of_a_command_in_json():
    assert not passes(json.dumps([{"description": "a", "passes": False, "verify": "false\ntrue"}]), "list.json")
