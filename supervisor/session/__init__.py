"""The session engine: launch, wait, sweep, charge and retry. It knows nothing of rounds."""
