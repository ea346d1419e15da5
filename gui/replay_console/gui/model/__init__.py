"""What the window knows and does. Nothing here imports Qt."""
