"""A run on disk: its paths, its ledger, the frozen bar, and checking and repairing them."""
