"""Rounds and the champion: the record, the boundary check, judging and delivery."""
