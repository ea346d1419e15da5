"""The job form, on the left of the window."""
