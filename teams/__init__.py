"""Team protocols that run on the supervisor's session engine."""
