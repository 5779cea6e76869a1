"""Prints the JSON Schema of relay.json."""

import json

from relay.supervisor.config.models import Config

if __name__ == "__main__":
    print(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}, indent=2)
    )
