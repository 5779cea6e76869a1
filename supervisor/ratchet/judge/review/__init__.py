"""Deciding on a task that its Verify command does not prove."""
