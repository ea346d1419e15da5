"""Deliberate faults, for testing how a consumer copes."""
