"""What the fork server does once, so that no forked command has to: import the commands, and build their models."""

import gc
from importlib import import_module

from pydantic import BaseModel

from relay.cli.main import COMMANDS


def build(base):
    for model in base.__subclasses__():
        if model.__module__.startswith("relay."):
            model.model_rebuild(raise_errors=False)
            build(model)


for name in COMMANDS:
    import_module(f"relay.cli.{name}")
build(BaseModel)
gc.freeze()
