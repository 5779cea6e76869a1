"""One builder session: its prompt, its submission and its handover."""
