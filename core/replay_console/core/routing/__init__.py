"""Gives each message its subject and headers."""
