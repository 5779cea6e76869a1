"""Real verdicts on a real library: sqlparse under a wall-time benchmark, while another process keeps a core busy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlparse

from tests.scripted import Scripted

IDLE_ROUNDS = 20
BENCHMARK = """\
import hashlib, sys, time
import sqlparse

QUERY = '''select a.id, b.name, count(*) as n from accounts a join people b on a.owner = b.id
where a.total > 100 and b.city in ('x', 'y') group by a.id, b.name order by n desc;'''

def shape(token):
    return (type(token).__name__, [*map(shape, token)]) if token.is_group else (str(token.ttype), token.value)

began = time.perf_counter()
statements = sqlparse.parse(QUERY * 20)
print(f"parsed in {(time.perf_counter() - began) * 1000:.2f} ms")
print(hashlib.sha256(repr([*map(shape, statements)]).encode()).hexdigest())
"""
# Each shortcut skips work whose result is known: lexing a space, searching whitespace, and grouping what is not there.
OPTIMISE = """\
from pathlib import Path

def insert(name, before, lines):
    path = Path("sqlparse", name)
    assert before in path.read_text()
    path.write_text(path.read_text().replace(before, lines + before, 1))

insert("lexer.py", "            for rexmatch, action in self._SQL_REGEX:", '''\\
            if char == " ":
                yield tokens.Whitespace, char
                continue
''')
insert("sql.py", "        return self._token_matching(lambda tk: imt(tk, i, m, t), idx, end)", '''\\
        if not t:
            for index in range(idx, len(self.tokens) if end is None else end):
                token = self.tokens[index]
                if not token.is_whitespace and imt(token, i, m):
                    return index, token
            return None, None
''')
insert("engine/grouping.py", "def group(stmt):", '''\\
SIGNS = {
    group_comments: "- # /*", align_comments: "- # /*", group_brackets: "[", group_arrays: "[", group_case: "CASE",
    group_if: "IF", group_for: "FOR", group_begin: "BEGIN", group_over: "OVER", group_typecasts: "::",
    group_tzcasts: "ZONE", group_assignment: ":=", group_values: "VALUES",
}
''')
insert("engine/grouping.py", "    for func in [\\n        group_comments,", "    text = str(stmt).upper()\\n")
insert("engine/grouping.py", "        func(stmt)\\n", '''\\
        if func in SIGNS and not any(sign in text for sign in SIGNS[func].split()):
            continue
''')
"""


def measure():
    with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
        project, source = Scripted(Path(folder)), Path(sqlparse.__file__).parent
        library = {f"sqlparse/{path.relative_to(source)}": path.read_text() for path in source.rglob("*.py")}
        project.commit({**library, "bench.py": BENCHMARK, ".gitignore": "__pycache__\n"})
        shapes = subprocess.check_output([sys.executable, "bench.py"], cwd=project.root, text=True).split()[-1]
        (project.agent / "optimise.py").write_text(OPTIMISE)
        project.plan(
            *['usage 1; echo "# Remark $N." >> sqlparse/lexer.py; submit'] * IDLE_ROUNDS,
            'usage 1; python "$DIR/optimise.py"; submit',
            caps={"rounds_without_promotion": None},
            setup="python -m compileall -q sqlparse",
            protect=["bench.py"],
            checks=[f"python bench.py | grep -q {shapes}"],
            judge={"command": "python bench.py", "pattern": "parsed in ([0-9.]+)"},
        )
        is_busy_already = os.getloadavg()[0] >= os.cpu_count()
        with subprocess.Popen([sys.executable, "-c", "" if is_busy_already else "while True: pass"]) as load:
            try:
                project.run()
            finally:
                load.kill()
        *idle, real = project.ledger("verdict")
    runs = sum(2 * len(verdict["comparison"]["champion"]) for verdict in idle) / IDLE_ROUNDS
    return [
        (f"sqlparse: wins among {IDLE_ROUNDS} rounds that add a comment", sum(one["promoted"] for one in idle), 1),
        ("sqlparse: runs of the benchmark in each of them", runs, 60),
        (f"sqlparse: losses of the real optimisation; {real['reason']}", not real["promoted"], 0),
    ]
