"""The controls and instruments of a run."""
