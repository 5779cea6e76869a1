"""The ways in which a tool call can touch a path."""

READ = "read"
LIST = "list"
"""The names of everything below it."""
SEARCH = "search"
"""The content of everything below it."""
WRITE = "write"
REMOVE = "remove"
"""It and everything below it. A symbolic link is not followed."""
WORK = "work"
"""A program runs there that writes files of its own choosing."""
REF = "ref"
"""Not a path: a git ref that is moved."""

PathAccess = tuple[str, str]
"""One of the above, and a path."""
