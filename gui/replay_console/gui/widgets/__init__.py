"""The look of the window, and the small widgets that all of it uses."""
