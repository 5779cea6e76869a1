"""The `relay` command: one module per command, each of which parses, calls and prints."""

VERSION = "0.2.0"
