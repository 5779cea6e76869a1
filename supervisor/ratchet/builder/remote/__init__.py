"""A builder on another machine. Its outbox is mirrored here, so its rounds reach the record as any others do."""
