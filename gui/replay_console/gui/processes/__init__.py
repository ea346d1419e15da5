"""The processes that work for the window, so that nothing slow runs on its loop."""
