"""One reader for each format: a stream of bytes in, records out."""
