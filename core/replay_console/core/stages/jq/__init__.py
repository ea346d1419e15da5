"""Runs jq expressions on many records at a time."""
