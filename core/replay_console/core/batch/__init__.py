"""The batch, in which records travel from a source to an output."""

from replay_console.core.batch.columns import OUT_OF_ORDER, UNSTAMPED, Batch, Origin

__all__ = ["OUT_OF_ORDER", "UNSTAMPED", "Batch", "Origin"]
