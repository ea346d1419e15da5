"""The NATS client that playing, recording and monitoring share."""
