"""The base of everything that Relay stores as JSON."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)
