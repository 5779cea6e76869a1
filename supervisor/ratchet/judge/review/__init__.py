"""The fourth stage: the read-only sessions, which are the panel and the reviewer."""
