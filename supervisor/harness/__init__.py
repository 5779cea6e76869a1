"""One adapter per coding CLI, behind the protocol in base.py."""
