"""File outputs."""
