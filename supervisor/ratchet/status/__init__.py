"""From the record to what people are shown."""
