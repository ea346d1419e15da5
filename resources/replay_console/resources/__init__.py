"""Icons and the sample archive."""
