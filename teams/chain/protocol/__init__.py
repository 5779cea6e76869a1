"""What a message is, who may send it, and what the messages add up to. Nothing here writes."""
