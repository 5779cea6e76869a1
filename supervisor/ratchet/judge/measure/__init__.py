"""The third stage: the metric, the Verify commands and the constraints. It runs commands, and no session."""
