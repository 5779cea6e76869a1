from itertools import count
from types import SimpleNamespace

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.gates import same
from relay.supervisor.gates.base import Candidate
from relay.supervisor.gates.same import ProbeOutput, first_difference


def judged(monkeypatch, prints):
    """`prints` takes the number of the run."""
    runs, workspace = count(), SimpleNamespace(warnings=[])
    monkeypatch.setattr(same, "run", lambda *_: ProbeOutput("exited 0", prints(next(runs))))
    config = Config(version=1, judge=Judge(same=["dump"]))
    return same.gate(Candidate(None, config, workspace, "new", "old", None, original="first"), None), workspace.warnings


def test_a_seed_on_which_the_original_is_unsteady_costs_no_round(monkeypatch):
    loss, warnings = judged(monkeypatch, lambda run: b"odd" if run == 0 else b"usual")
    assert loss is None and len(warnings) == 1 and "differs from itself" in warnings[0]


def test_nothing_wins_without_a_comparison(monkeypatch):
    loss, _ = judged(monkeypatch, lambda run: b"%d" % run)
    assert "could not be compared" in loss.reason


def test_the_first_difference_is_shown_within_a_long_line_and_at_the_end():
    def shown(old, new):
        return first_difference(ProbeOutput("exited 0", old), ProbeOutput("exited 0", new))

    where, text = shown(b"a\n" + b"x" * 5000 + b"1\n", b"a\n" + b"x" * 5000 + b"2\n")
    assert where == "line 2 of the output" and "x1\\n" in text and "x2\\n" in text and len(text) < 500
    assert shown(b"a\nb\n", b"a\n")[1].endswith("(the output has ended)")


def test_a_steady_difference_loses_even_on_the_last_seed_alone(monkeypatch):
    loss, warnings = judged(monkeypatch, lambda run: b"odd" if run == 2 * same.SEEDS - 1 else b"usual")
    assert "changes line 1 of the output" in loss.reason and not warnings


def test_no_probe_runs_without_an_original():
    config = Config(version=1, judge=Judge(same=["dump"]))
    assert same.gate(Candidate(None, config, None, "new", "old", None), None) is None
