"""Tells what an archive holds."""

from replay_console.core.inspection.inspector import inspect_archive
from replay_console.core.inspection.report import Report

__all__ = ["Report", "inspect_archive"]
