import html
import re
from base64 import b64encode
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.evaluate.results import ComparedResult
from relay.supervisor.ratchet.judge.modes import panel
from relay.supervisor.report import progress
from relay.supervisor.report.chart import charts
from relay.supervisor.report.progress import render_progress
from relay.supervisor.report.tasks import ASKS, STATES, TasksView, TaskView
from tests.supervisor.report.views import make_rounds, make_run


def scored(*results):
    rounds = make_rounds(len(results) - 1)
    return [replace(entry, score=score, promoted=won) for entry, (score, won) in zip(rounds, results, strict=True)]


def test_the_line_steps_only_at_promotions():
    rounds = scored((100, True), (60, True), (80, False), (None, False), (0, True))
    chart = charts(make_run(rounds), rounds)[0]
    assert chart.line == "M0 0H25V40H100V100H100"
    assert {dots.path.split("v")[0]: dots.kind for dots in chart.dots} == {
        "M0 0": "start",
        "M25 40": "promoted",
        "M50 20": "lost",
        "M75 103": "unmeasured",
        "M100 100": "promoted",
    }


def test_a_wild_loser_is_pinned_to_the_edge():
    rounds = scored((100, True), (50, True), (1e6, False))
    chart = charts(make_run(rounds), rounds)[0]
    assert chart.line == "M0 0H50V100H100" and (chart.dots[-1].kind, chart.dots[-1].path) == ("beyond", "M100 0v0.001")


def test_the_line_to_reach_is_the_panels_own():
    rounds = make_rounds(2, "panel")
    votes = charts(make_run(rounds, mode="panel"), rounds)[0]
    assert votes.rule[1] == f"{panel.VOTES_NEEDED} of {panel.SEATS} promote"


def test_each_mode_plots_what_its_judge_measures():
    def titles(mode):
        rounds = make_rounds(4, mode)
        return [chart.title for chart in charts(make_run(rounds, mode=mode), rounds)]

    assert titles("metric") == ["Score, lower is better", "Tokens spent"]
    assert titles("checks") == ["Checks and tests passing", "Tokens spent"]
    assert titles("panel") == ["Votes for the challenger", "Promotions so far", "Tokens spent"]


@given(st.lists(st.tuples(st.none() | st.floats(), st.booleans()), min_size=2, max_size=6), st.none() | st.floats())
def test_any_scores_stay_inside_the_plot(results, target):
    rounds = scored(*results)
    chart = charts(make_run(rounds, target=target), rounds)[0]
    assert 2 <= len(chart.y_ticks) <= 8
    for dots in chart.dots:
        assert all(0 <= float(number) <= 103 for number in re.split("[M v]", dots.path)[1:])


def test_the_page_reloads_only_while_the_run_is_live():
    for state, reloads in (("running", True), ("waiting", True), ("paused", False), ("stopped", False)):
        assert ('http-equiv="refresh"' in render_progress(make_run(state=state), [])) == reloads


def test_a_long_run_gives_a_bounded_page_that_keeps_its_early_champions():
    rounds = make_rounds(5000)
    page = render_progress(make_run(rounds), rounds)
    assert len(page) < 1_200_000
    assert "<h3>Round 5000<" in page and "<h3>Round 1<" in page and "<h3>Round 2<" not in page
    assert "workbench.md has them all" in page


def test_the_page_opens_with_what_needs_the_user():
    asks = TaskView("it's", "Publish", "parked", remark=f"{ASKS}Which version?")
    tasks = TasksView("TODO.md", dict.fromkeys(STATES, 0) | {"parked": 1}, [asks])
    run = make_run(rounds := make_rounds(2), tasks=tasks, remarks=[("Caveat, round 1", "Slower.")], warnings=["Flaky."])
    page = html.unescape(render_progress(run, rounds)).partition("<main>")[2]
    order = ["Which version?", "relay tasks retry 'it'\"'\"'s' --note", '"#round-1"', "Slower.", "Flaky.", "Champion"]
    assert sorted(order, key=page.index) == order


def test_captures_keep_to_the_budget_and_the_champion_comes_first(tmp_path):
    rounds = make_rounds(3)
    for number in range(4):
        (tmp_path / f"{number}.png").write_bytes(b"%d" % number * (progress.CAPTURE_BYTES * 2 // 5))
        rounds[number] = replace(rounds[number], captures=[tmp_path / f"{number}.png"])
    page = render_progress(make_run(rounds), rounds)
    assert re.findall(r'alt="(\d)', page) == ["3", "1"]
    assert "2.png (not embedded)" in page


def test_a_capture_that_is_a_link_or_is_gone_is_only_named(tmp_path):
    (tmp_path / "diary").write_text("private words")
    for name in ("link.txt", "link.png"):
        (tmp_path / name).symlink_to(tmp_path / "diary")
    (tmp_path / "out.txt").write_text("<b>sample</b>")
    paths = [tmp_path / name for name in ("link.txt", "link.png", "gone.png", "out.txt")]
    rounds = [replace(make_rounds(0)[0], captures=paths)]
    page = render_progress(make_run(rounds), rounds)
    assert "private words" not in page and b64encode(b"private words").decode() not in page
    assert page.count("(not embedded)") == 3 and "&lt;b&gt;sample" in page


def test_the_score_has_the_paired_change_of_its_table_or_else_of_its_verdicts():
    start, won = make_rounds(1)
    won = replace(won, score=65.4, gain=0.3)
    row = ComparedResult(name="load", against=start.commit, before=95, after=65, change=-0.314, interval=(-0.4, -0.2))

    def page(*winners):
        return render_progress(make_run([start, *winners]), [start, *winners])

    with_table = page(replace(won, results=[row]))
    assert "-31.4% pair by pair" in with_table and "34.6%" not in with_table
    assert "-65.0% pair by pair" in page(won, replace(won, number=2, gain=0.5))
    assert "from 100 (-34.6%)" in page(replace(won, gain=None))
