"""The pair: an Architect and an Engineer."""
