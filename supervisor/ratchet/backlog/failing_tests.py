"""Tasks whose work is a test that fails until a later task is done.

The checks must stay green, so such a test is marked as an expected failure, and the later task takes the mark off.
"""

import re

from relay.supervisor.gates.edited_tests import is_test
from relay.supervisor.gates.scripts import runs_tests, scripts_of

_NEGATED = re.compile(r"(?:^|[;(\n]|&&)\s*!\s+([^;&\n]+)")
_ABOUT_TESTS = re.compile(r"\b(?:tests?|specs?)\b", re.I)


def demands_a_failure(title: str, verify: str) -> bool:
    """As `! pytest tests/test_cart.py` does. That is meant to stop holding, so it binds no later round."""
    negated = _NEGATED.findall(verify) if _ABOUT_TESTS.search(title) else []
    return any(map(runs_tests, negated)) or any(map(is_test, scripts_of(negated)))
