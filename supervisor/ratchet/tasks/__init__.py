"""A backlog: reading the list, choosing the next task and ticking one off."""
