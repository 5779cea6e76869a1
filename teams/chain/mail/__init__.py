"""The ledger and the mailboxes on disk."""
