"""One session of a coding CLI: launch, follow, charge, retry and recover. It knows nothing of rounds."""
