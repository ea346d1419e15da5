"""Finds the files of an archive and turns each into a stream of bytes."""
