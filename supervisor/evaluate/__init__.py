"""Setup, checks and scores on a clean clone. No verdict is decided here."""
