"""Finds the stamps in records, reads them in their many spellings, and writes them back."""
