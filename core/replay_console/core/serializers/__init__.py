"""One serializer for each format that can be written: records in, a file's bytes out."""
