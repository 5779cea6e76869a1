"""Checks of the project's own commands: its setup, checks, metric and capture."""
