"""What the record knows of a backlog's tasks."""
