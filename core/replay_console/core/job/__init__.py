"""What to play, how fast and where to."""
