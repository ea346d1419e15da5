"""Compares the messages that were expected with those that arrived."""
