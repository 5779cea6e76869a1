"""Checks that a run can work, made before anything is spent."""
