"""Process trees: starting them, storing their output and ending them."""
