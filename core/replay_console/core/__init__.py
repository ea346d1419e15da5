"""Plays archives into NATS. docs/python-api.md describes the names exported here."""
