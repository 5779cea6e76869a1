"""Confining a process tree with bubblewrap. The keeper does it, so all is cleared away even when Relay is killed."""
