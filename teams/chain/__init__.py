"""The chain: the Relay Method."""
