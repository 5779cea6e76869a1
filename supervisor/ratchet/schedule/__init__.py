"""What happens next in a run, and the slots that it happens in."""
