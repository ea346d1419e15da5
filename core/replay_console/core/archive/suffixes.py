"""The suffixes that name compressed files. Reading goes by a file's first bytes, and writing by these."""

COMPRESSION_BY_SUFFIX = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".bz2": "bzip2",
    ".bzip2": "bzip2",
    ".xz": "xz",
    ".zst": "zstd",
    ".zstd": "zstd",
}

# Regular expressions for the end of a name.
COMPRESSED = "(?i:{})".format("|".join(f"\\{suffix}" for suffix in COMPRESSION_BY_SUFFIX))
TAR = rf"(?i:\.tar{COMPRESSED}?|\.tgz|\.tbz2?|\.txz|\.tzst)"
