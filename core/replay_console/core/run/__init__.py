"""Runs a job: moves batches from the timeline to the outputs, and keeps the books."""
