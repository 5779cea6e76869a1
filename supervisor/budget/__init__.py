"""Spend and caps: what the sessions have cost, and whether another may start."""
