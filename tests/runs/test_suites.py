"""judge.results, in whole runs."""

import json


def gives(**results):
    return f"usage 1; echo '{json.dumps(results)}' > given.json; submit"


def test_a_suite_wins_as_a_whole_and_no_result_pays_for_it(scripted):
    runs = scripted.agent / "runs"
    scripted.commit({"given.json": '{"parse": 100, "<dump>": 100}', "out.json": '{"parse": 1, "<dump>": 1}'})
    command = f"echo >> {runs}; echo size 7; test ! -s given.json || cp given.json out.json"
    size = {"name": "size", "command": command, "pattern": "size ([0-9]+)"}
    scripted.plan(
        gives(parse=50, **{"<dump>": 104}),
        gives(parse=25, **{"<dump>": 108}),
        gives(parse=25),
        gives(parse=50, quick=0.001, **{"<dump>": 104}),
        "usage 1; : > given.json; submit",
        gives(parse=25, **{"<dump>": 100}),
        judge={"command": command, "results": "out.json", "constraints": [size]},
        caps={"rounds_without_promotion": None},
    ).run()

    assert scripted.promoted == [True, False, False, False, False, True]
    crept, vanished, padded, stale = scripted.reasons[1:5]
    assert "<dump> is 108 against 100" in crept and "no longer gives <dump>" in vanished
    assert padded.endswith("no better") and "did not write out.json" in stale
    assert len(runs.read_text()) == 5 + 2 + 2 + 1 + 1 + 1 + 2
    assert "geometric mean" in scripted.prompt(2) and "- parse: 50\n  - <dump>: 104" in scripted.prompt(2)

    shown = " ".join(scripted.relay("show", 2).stdout.split())
    assert "parse 50 25 -50.0% exact <dump> 104 108 +3.8% exact fails geomean" in shown
    assert "size 7 7 +0.0%" in " ".join(scripted.relay("show", 6).stdout.split())
    assert "| parse | 100 | 25 | -75.0% | exact | █▃▁ |" in scripted.read("gauntlet/pull-request.md").replace("\\", "")
    page = scripted.read("gauntlet/progress.html")
    assert page.count("<polyline") == 4 and "<td>-75.0%</td>" in page and "<dump>" not in page

    def results():
        return scripted.read("gauntlet/pull-request.md").replace("\\", "").partition("## Results")[2]

    scripted.relay("drop", 6, "--reason", "No.")
    assert "| parse | 100 | 50 | -50.0% |" in results() and "| size | 7 | 7 | +0.0% |" in results()
    assert (
        "<td>-50.0%</td>"
        in scripted.read("gauntlet/progress.html").partition("Results, from")[2].partition("</table>")[0]
    )
    scripted.relay("amend", "--adopt", scripted.commit({"given.json": '{"parse": 80, "<dump>": 100}'}))
    assert "| parse | 100 | 80 | -20.0% |" in results()


def test_init_sets_a_suite_up_and_installs_its_tool(project):
    extras = 'optional-dependencies = {orjson = ["orjson"], yaml = ["pyyaml"]}'
    project.commit(
        {
            "pyproject.toml": f'[project]\nname = "p"\n{extras}\n[dependency-groups]\nbench = ["numpy"]\n',
            "perf/bench_a.py": "from p.backends.orjson import dumps\n",
        }
    )
    project.relay("init", "--goal", "Faster.", "--command", "true", "--metric", "pytest perf/bench_a.py")
    config = json.loads(project.read("relay.json"))
    assert config["setup"] == "python3 -m venv .venv && .venv/bin/pip install -q -e '.[orjson]' numpy pytest-benchmark"
    assert (
        config["judge"]["command"]
        == f".venv/bin/python -m pytest perf/bench_a.py --benchmark-json={config['judge']['results']}"
    )
