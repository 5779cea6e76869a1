"""The shared gates, as the chain puts a commit through them before its evidence counts or it is delivered."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates import checks, protect, run_gates
from relay.supervisor.gates.base import Candidate, Loss
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted, one_line, some
from relay.teams.chain.evidence.runner import presentable
from relay.teams.chain.protocol.stamps import FailedGate
from relay.teams.settings import project_secrets


class ChainGates:
    """As in the ratchet, a check that already failed before the work does not count against it."""

    def __init__(self, user: Git, config: Config, evaluator: Evaluator) -> None:
        self._user = user
        self._config = config
        self._evaluator = evaluator
        self._passed: set[tuple[str, str]] = set()
        self._measured: dict[str, Measurement] = {}
        self._all_pass = Measurement(checks=[CheckResult(name="", result="pass") for _ in config.checks])

    def failure(self, base: str, commit: str) -> FailedGate | None:
        """The base is taken to pass every check, and is measured only once that matters."""
        if commit == base or (base, commit) in self._passed:
            return None
        is_measured = base in self._measured or any(check.junit for check in self._config.checks)
        loss = self._loss(base, commit, self._measure(base) if is_measured else self._all_pass)
        if loss and loss.kind == "check" and not is_measured:
            before = self._measure(base)
            if not before.all_pass or any(run.flaky for run in before.checks):
                loss = self._loss(base, commit, before)
        if loss:
            return self._worded(loss)
        self._passed.add((base, commit))
        return None

    def _loss(self, base: str, commit: str, before: Measurement) -> Loss | None:
        workspace = Workspace(self._evaluator, self._config)
        return run_gates(Candidate(self._user, self._config, workspace, commit, base, before)).loss

    def _measure(self, base: str) -> Measurement:
        if base not in self._measured:
            try:
                self._measured[base] = checks.measure_base(Workspace(self._evaluator, self._config), base)
            except SetupFailed:  # Nothing is known to have failed there, so every check must pass.
                self._measured[base] = self._all_pass
        return self._measured[base]

    def _worded(self, loss: Loss) -> FailedGate:
        """A chain has no champion to speak of."""
        names, run = some(loss.names, 10), loss.run
        if loss.kind in ("paths", "runner"):
            reason = "it changes protected files" if loss.kind == "paths" else protect.CHANGES_THE_RUNNER
            return FailedGate(reason, one_line(names, 1000))
        if run and loss.kind == "setup":
            reason, output = f"the project's setup {run.ending} on it", run.output
        elif run and loss.kind == "tests":
            reason = f"it fails or drops {counted(len(loss.names), 'test')} that passed before"
            output = f"{names}\n{run.output}"
        elif run and loss.kind == "check":
            reason, output = "it fails a check that passed before", f"`{run.name}` {run.ending}\n{run.output}"
        else:
            reason, output = loss.reason, loss.detail
        return FailedGate(reason, presentable(output.strip(), project_secrets(self._user.root)))
