"""Speaking to coding CLIs. `adapters/` has one module for each; the modules here are what those share."""
