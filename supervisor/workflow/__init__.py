"""What the ratchet, the pair and the chain share around the session engine: lock, recovery, stop, logs, liveness."""
