"""Checks of the coding CLIs, and of the hooks that they fire."""
