"""Core NATS and JetStream: connecting, framing, and proof of delivery."""
