"""Where a file is kept: on disk, in a bucket or at a URL."""
