"""Setup, checks and scores on a clean clone. Nothing here compares two commits."""
