"""Decides when each message is due."""
