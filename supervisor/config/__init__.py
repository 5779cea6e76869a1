"""relay.json: its models, and loading it."""
