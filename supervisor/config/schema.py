"""Prints the JSON Schema of relay.json."""

import json

from relay.supervisor.config.values import Section

if __name__ == "__main__":
    # Reading the keys' descriptions from the source is slow, so it is switched on here, before the models are made.
    Section.model_config["use_attribute_docstrings"] = True
    from relay.supervisor.config.models import Config

    print(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}, indent=2)
    )
