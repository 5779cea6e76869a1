"""Durable files, the lock and git."""
