"""The Builder's code: committing it, running its evidence and delivering it."""
