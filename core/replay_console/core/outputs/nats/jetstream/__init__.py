"""Publishes into JetStream streams, each record once and in order."""
