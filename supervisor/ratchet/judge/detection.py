"""What `detect` finds in a champion becomes part of the bar, before any other round can win."""

from relay.supervisor.evaluate import detect
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.ratchet.judge.baseline import champions_measurement
from relay.supervisor.ratchet.record.lines import Detection
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.text import one_line, timestamp


def pending(state: RunState) -> Detection | None:
    """The line that the ledger still lacks for its champion. It may run git."""
    config, git, champion, known = state.config, state.paths.git, state.history.champion, state.history.detection
    if not config.detect:
        return None
    had = (known.setup, known.checks) if known else (None, {})
    setup = None if config.setup else detect.recipe(config, git, champion.commit).setup
    checks = had[1] | {
        stack: one for stack, one in detect.checks(config, git, champion.commit).items() if stack not in had[1]
    }
    if (setup, checks) == had:
        return None
    return Detection(at=timestamp(), round=champion.round, commit=champion.commit, setup=setup, checks=checks)


def adopt(state: RunState, evaluator: Evaluator) -> list[str]:
    """Record it and measure the champion by it. No round may be in judging. Returns what to tell the user."""
    known = state.history.detection
    if not (line := pending(state)):
        return []
    state.ledger.append(line)
    champions_measurement(state, evaluator)
    told = [
        f"Detected a check, which every later round is held to: {one_line(check.command, 600)}"
        for stack, check in line.checks.items()
        if not (known and stack in known.checks)
    ]
    is_new = line.setup and not (known and known.setup == line.setup)
    return [f"Detected the setup: {one_line(line.setup or '', 600)}", *told] if is_new else told
