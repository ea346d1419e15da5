"""Tells what an archive holds."""

from replay_console.core.inspection.inspector import inspect_archive
from replay_console.core.inspection.report import Inspection

__all__ = ["Inspection", "inspect_archive"]
