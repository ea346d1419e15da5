"""Filters and rewrites records: where, map, window, wrap."""
