"""The panels on the right of the window: controls, timeline, counters and charts."""
