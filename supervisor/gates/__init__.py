"""What a commit must pass in every judge mode, and in the chain. To add a gate, write a module and list it here."""

from relay.supervisor.evaluate.workspace import SetupFailed
from relay.supervisor.gates import checks, markers, protect, same, shadowing
from relay.supervisor.gates.base import Candidate, Gate, GateResults, Loss

GATES: list[Gate] = [
    protect.paths,
    protect.runner_settings,
    protect.benchmark_settings,
    shadowing.gate,
    markers.gate,
    checks.visible,
    checks.sealed,
    same.gate,
]
"""Cheapest first."""


def run_gates(candidate: Candidate) -> GateResults:
    """Up to the first loss."""
    results = GateResults()
    try:
        results.loss = next(filter(None, (gate(candidate, results) for gate in GATES)), None)
    except SetupFailed as failure:
        results.loss = Loss.of_setup(failure.result)
    return results
