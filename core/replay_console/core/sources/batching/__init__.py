"""Turns what a source reads into numbered batches."""
