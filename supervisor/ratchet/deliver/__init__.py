"""Handing the champion to the user."""
