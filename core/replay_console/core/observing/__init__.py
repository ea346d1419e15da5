"""Finds out what became of a run's messages: who consumed them, what came back, and how soon."""
