"""Runs a job: moves batches from the timeline to the outputs, and counts what became of them."""
