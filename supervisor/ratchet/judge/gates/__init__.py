"""What loses a round in every mode."""
