"""From a submitted round to its verdict."""
