"""The registry finds adapters by name, so no type checker compares them with their protocol."""

from inspect import isfunction, signature

import pytest

from relay.supervisor.harness.base import Harness
from relay.supervisor.harness.diagnosis import Cli
from relay.supervisor.harness.registry import CLIS, HARNESSES


@pytest.mark.parametrize("name", HARNESSES)
def test_an_adapter_has_every_name_of_its_protocol(name):
    for protocol in (Harness, Cli) if name in CLIS else (Harness,):
        assert set(protocol.__annotations__) <= set(vars(HARNESSES[name]))
        for member, wanted in vars(protocol).items():
            if isfunction(wanted) and not member.startswith("_"):
                given = signature(getattr(HARNESSES[name], member))
                assert list(given.parameters.values()) == list(signature(wanted).parameters.values())[1:]
                assert given.return_annotation == signature(wanted).return_annotation
