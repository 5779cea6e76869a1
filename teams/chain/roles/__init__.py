"""What each role is told, and how it speaks."""
