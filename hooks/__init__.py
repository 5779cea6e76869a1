"""The stop gate and the boundary guard. Standard library only."""
