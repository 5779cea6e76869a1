"""One reader for each way in which people keep a list of tasks."""
