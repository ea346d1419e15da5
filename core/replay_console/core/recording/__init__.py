"""Captures live NATS traffic, or a stream, in a file that plays back exactly."""
