"""The window's child processes. Slow work runs there, so that the window stays responsive."""
